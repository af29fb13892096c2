import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT } from "../scripts/shell.mjs";

/** Starts the built server on a new store. */
export async function startProduct(...flags) {
  const data = mkdtempSync(join(tmpdir(), "context-lab-bench-"));
  const args = [join(ROOT, "dist/cli.js"), "--data", data, "--port", "0", "--no-open", "--json", ...flags];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const [line] = await once(createInterface(child.stdout), "line");
  return {
    url: JSON.parse(line).url,
    data,
    async stop() {
      child.kill();
      await once(child, "exit");
      rmSync(data, { recursive: true });
    },
  };
}

export function folderSize(folder) {
  return readdirSync(folder, { recursive: true }).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];
}

export function median(values) {
  return percentile(values, 0.5);
}

/** Seeded text of made-up words. It compresses worse than English, so the store's size is not flattered. */
export function prose(seed) {
  let state = seed;
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const words = Array.from({ length: 5000 }, () =>
    Array.from({ length: 2 + below(8) }, () => String.fromCharCode(97 + below(26))).join(""),
  );
  return (length) => {
    let text = "";
    while (text.length < length) text += `${words[below(words.length)]}${below(12) === 0 ? ".\n" : " "}`;
    return text.slice(0, length);
  };
}
