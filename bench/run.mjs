// `npm run bench [-- NAME...]`. It exits with 1 when a figure misses its target.
import { ensureBuilt, ensureInstalled } from "../scripts/setup.mjs";
import { stop } from "../scripts/shell.mjs";
import { capture } from "./capture.mjs";

const WORKLOADS = { capture };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(WORKLOADS);
const unknown = names.find((name) => !Object.hasOwn(WORKLOADS, name));
if (unknown) stop(`There is no workload "${unknown}". Choose from: ${Object.keys(WORKLOADS).join(", ")}.`);

ensureInstalled();
await ensureBuilt();
for (const name of names) {
  console.log(name);
  for (const { name: figure, value, unit, atMost, atLeast } of await WORKLOADS[name]()) {
    const missed = value > (atMost ?? value) || value < (atLeast ?? value);
    const target = atMost !== undefined ? `at most ${atMost}` : atLeast !== undefined && `at least ${atLeast}`;
    console.log(
      `  ${figure.padEnd(46)}${String(Number(value.toFixed(2))).padStart(8)} ${unit.padEnd(6)}${target ? `${target}: ${missed ? "MISSED" : "met"}` : ""}`,
    );
    if (missed) process.exitCode = 1;
  }
}
