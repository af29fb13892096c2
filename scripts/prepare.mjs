import { existsSync } from "node:fs";
import { join } from "node:path";
import { ensureBuilt, ensureInstalled, markInstalled } from "./setup.mjs";
import { ROOT } from "./shell.mjs";

// `npm run build`, and npm's own hook after an install and before a pack.

const installed = existsSync(join(ROOT, "node_modules", "vite"));
// A global install from a git URL runs this hook without having installed the build tools.
if (!installed) ensureInstalled();
else if (process.env.npm_command === "ci" || process.env.npm_command === "install") markInstalled();
await ensureBuilt(process.argv.includes("--force"));
