// The time and memory that a large log takes to import, and how they grow.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT } from "../scripts/shell.mjs";
import { writeLog } from "./generated-logs.mjs";
import { folderSize } from "./support.mjs";

const MEGABYTE = 1e6;
const TELL_PEAK = `data:text/javascript,process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS))`;

/** The whole command, from a cold process on a new store. */
export async function timedImport(shape) {
  const folder = mkdtempSync(join(tmpdir(), "context-lab-bench-"));
  const [log, data] = [join(folder, "log.jsonl"), join(folder, "data")];
  try {
    await writeLog(log, shape);
    const start = performance.now();
    const args = ["--import", TELL_PEAK, join(ROOT, "dist/cli.js"), "--data", data, "--json", "import", log];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, args);
    return {
      seconds: (performance.now() - start) / 1000,
      peak: (Number([...stderr.matchAll(/^peak (\d+)/gm)].at(-1)[1]) * 1024) / MEGABYTE,
      stored: folderSize(data) / MEGABYTE,
      warnings: JSON.parse(stdout).warnings.length,
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function logs() {
  const [small, large] = [await timedImport({ bytes: 20 * MEGABYTE }), await timedImport({ bytes: 200 * MEGABYTE })];
  return [
    { name: "a log of 20 MB", value: small.seconds, unit: "s" },
    { name: "a log of 200 MB", value: large.seconds, unit: "s", atMost: 60 },
    { name: "ten times the lines costs", value: large.seconds / small.seconds, unit: "times", atMost: 12 },
    { name: "peak memory", value: large.peak, unit: "MB", atMost: 600 },
    { name: "the store", value: large.stored, unit: "MB" },
    { name: "warnings", value: large.warnings, unit: "", atMost: 0 },
  ];
}
