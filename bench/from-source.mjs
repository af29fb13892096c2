import { rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "../scripts/shell.mjs";

/** Gives `work` a module that imports the packages. It is bundled with them from their source. */
export async function withSource(module, work) {
  const { build } = await import("esbuild");
  const { NODE_BUNDLE } = await import("../scripts/build.mjs");
  // Node imports an address only once, so each module gets a folder of its own.
  const outdir = join(ROOT, "dist", module);
  try {
    await build({ ...NODE_BUNDLE, entryPoints: { figures: module }, outdir });
    return await work(await import(pathToFileURL(join(outdir, "figures.js")).href));
  } finally {
    rmSync(join(ROOT, "dist", "bench"), { recursive: true, force: true });
  }
}

export function figuresFromSource(module) {
  return withSource(module, ({ figures }) => figures());
}
