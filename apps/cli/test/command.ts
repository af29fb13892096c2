import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { inRepository } from "../../../packages/core/test/scratch.ts";
import { clientOf } from "../../server/test/client.ts";

const CLI = inRepository("dist/cli.js");

/** Runs the built command on a data folder. With --json, `value` is what it printed. */
export function command(data, args, { env = {}, cli = CLI } = {}) {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, CONTEXT_LAB_DATA: data, ...env } };
    execFile(process.execPath, [cli, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    );
  }).then((ran) => (args.includes("--json") ? { ...ran, value: JSON.parse(ran.stdout) } : ran));
}

/** Starts the built server on a free port. `stop` resolves to its exit code. */
export async function serveCommand(data, ...flags) {
  const args = [CLI, "--data", data, "--port", "0", "--no-open", "--json", ...flags];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const stop = async (signal) => {
    child.kill(signal);
    return (await exited)[0];
  };
  onTestFinished(() => stop("SIGKILL"));
  for await (const line of createInterface(child.stdout)) {
    const { url } = JSON.parse(line);
    return { url, api: clientOf(url), stop };
  }
  throw new Error("The server ended before it printed its address.");
}
