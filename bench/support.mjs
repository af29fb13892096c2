import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT } from "../scripts/shell.mjs";

/** Starts the built command on a data folder, which `stop` deletes. */
export async function startIn(data, flags) {
  const child = spawn(process.execPath, [join(ROOT, "dist/cli.js"), "--data", data, "--json", ...flags], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [line] = await once(createInterface(child.stdout), "line");
  const end = (signal = "SIGTERM") => child.kill(signal) && once(child, "exit");
  return {
    url: JSON.parse(line).url,
    data,
    child,
    restart: async () => end().then(() => startIn(data, flags)),
    stop: async (signal) => end(signal).then(() => rmSync(data, { recursive: true })),
  };
}

/** Starts the built command on a new data folder, and waits for the value that it prints. */
export function startCommand(...flags) {
  return startIn(mkdtempSync(join(tmpdir(), "context-lab-bench-")), flags);
}

export function startProduct(...flags) {
  return startCommand("--port", "0", "--no-open", ...flags);
}

export async function callApi({ url }, path, body) {
  const response = await fetch(`${url}/api${path}`, body && { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** In milliseconds. */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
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
