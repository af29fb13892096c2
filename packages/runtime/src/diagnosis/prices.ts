import { readFile } from "node:fs/promises";
import { Prices } from "@context-lab/core";
import { parseYaml } from "@context-lab/workspace";
import type { Runtime } from "../runtime.ts";

function parsePrices(yaml: string): Prices {
  return parseYaml(Prices.nullable(), yaml, "The price table") ?? {};
}

/** The user's table, or else the built-in one. */
export async function priceFile({ store, library }: Runtime): Promise<string> {
  return (await store.getSetting("prices")) ?? readFile(library.priceFile, "utf8");
}

export async function readPrices(runtime: Runtime): Promise<Prices> {
  return parsePrices(await priceFile(runtime));
}

export async function savePrices(runtime: Runtime, yaml: string): Promise<string> {
  parsePrices(yaml);
  await runtime.store.putSetting("prices", yaml.trim() === "" ? null : yaml);
  return priceFile(runtime);
}
