import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Setup } from "./open.ts";
import type { Reporter } from "./reporter.ts";

export type Installed = Omit<Setup, keyof Reporter>;

/** This module is bundled into dist/, so the package's root is the folder above it. */
function inPackage(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

/** Where the built package has its files. */
export function installedPackage(): Installed {
  return {
    version: JSON.parse(readFileSync(inPackage("package.json"), "utf8")).version,
    distFolder: inPackage("dist"),
    fixturesFolder: inPackage("fixtures"),
    environment: process.env,
  };
}
