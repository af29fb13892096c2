import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** This module is bundled into dist/, so the package's root is the folder above it. */
function inPackage(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

export const VERSION: string = JSON.parse(readFileSync(inPackage("package.json"), "utf8")).version;
export const CONSOLE_FOLDER = inPackage("dist/console");
export const DIST_FOLDER = inPackage("dist");
export const FIXTURES_FOLDER = inPackage("fixtures");
export const LABS_FOLDER = inPackage("fixtures/labs");
