import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { npm, ROOT, stop } from "./shell.mjs";

// This runs before anything is installed, so it imports only from Node.

const INSTALL_STAMP = join(ROOT, "node_modules", ".context-lab-stamp");
const BUILD_STAMP = join(ROOT, "dist", ".stamp");
const BUILD_INPUTS = ["apps", "packages", "scripts", "package.json", "package-lock.json", "vite.config.ts"];

/**
 * @param {string} path
 * @returns {string[]}
 */
function filesUnder(path) {
  if (!statSync(join(ROOT, path)).isDirectory()) return [path];
  const names = readdirSync(join(ROOT, path)).filter((name) => name !== "node_modules");
  return names.sort().flatMap((name) => filesUnder(join(path, name)));
}

/**
 * @param {string[]} paths
 * @returns {string}
 */
function fingerprint(paths) {
  const hash = createHash("sha256");
  for (const file of paths.flatMap(filesUnder)) hash.update(file).update(readFileSync(join(ROOT, file)));
  return hash.digest("hex");
}

/**
 * @param {string} file
 * @param {string} value
 * @returns {boolean}
 */
function isStamped(file, value) {
  return existsSync(file) && readFileSync(file, "utf8") === value;
}

/** SQLite's binding is built for one Node ABI, so another Node needs another install. */
const installKey = () =>
  `${fingerprint(["package-lock.json"])} ${process.versions.modules} ${process.platform} ${process.arch}`;

/** @returns {void} */
export function markInstalled() {
  writeFileSync(INSTALL_STAMP, installKey());
}

/** @returns {void} */
export function ensureInstalled() {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19))
    stop(`Context Lab needs Node 20.19 or later, and this is ${process.version}.`);
  if (isStamped(INSTALL_STAMP, installKey())) return;
  console.error(
    "Installing dependencies. Where SQLite's prebuilt binding cannot be downloaded, compiling it takes about 2 minutes.",
  );
  if (
    !npm(["ci", "--include=dev", "--global=false", "--dry-run=false", "--ignore-scripts=false"], {
      stdio: ["ignore", 2, 2],
    })
  ) {
    stop("The install failed; npm's messages are above. Compiling SQLite needs python3, make and a C++ compiler.");
  }
  markInstalled();
}

/**
 * @param {boolean} [force]
 * @returns {Promise<void>}
 */
export async function ensureBuilt(force = false) {
  const key = fingerprint(BUILD_INPUTS);
  if (!force && isStamped(BUILD_STAMP, key)) return;
  console.error("Building Context Lab.");
  const { build } = await import("./build.mjs");
  await build();
  writeFileSync(BUILD_STAMP, key);
}
