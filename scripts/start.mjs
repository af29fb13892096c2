import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ensureBuilt, ensureInstalled } from "./setup.mjs";
import { ROOT } from "./shell.mjs";

ensureInstalled();
await ensureBuilt();
// npm starts scripts in the checkout, but a path in the arguments is meant from where the user stands.
process.chdir(process.env.INIT_CWD ?? ".");
await import(pathToFileURL(join(ROOT, "dist", "cli.js")).href);
