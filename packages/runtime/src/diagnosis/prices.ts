import { readFile } from "node:fs/promises";
import { Prices } from "@context-lab/core";
import type { Store } from "@context-lab/store";
import { parseYaml } from "@context-lab/workspace";
import type { Library } from "../agent.ts";

interface PriceSources {
  store: Store;
  library: Library;
}

function parsePrices(yaml: string): Prices {
  return parseYaml(Prices.nullable(), yaml, "The price table") ?? {};
}

/** The user's table, or else the built-in one. */
export async function priceFile({ store, library }: PriceSources): Promise<string> {
  return (await store.getSetting("prices")) ?? readFile(library.priceFile, "utf8");
}

export async function readPrices(sources: PriceSources): Promise<Prices> {
  return parsePrices(await priceFile(sources));
}

export async function savePrices(sources: PriceSources, yaml: string): Promise<string> {
  parsePrices(yaml);
  await sources.store.putSetting("prices", yaml.trim() === "" ? null : yaml);
  return priceFile(sources);
}
