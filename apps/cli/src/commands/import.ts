import { plural } from "@context-lab/core";
import { filesAt, importFiles } from "@context-lab/ingest";
import { type SharedOptions, withRuntime } from "../options.ts";
import { print, say } from "../output.ts";

export async function importPaths(paths: string[], options: SharedOptions): Promise<void> {
  const result = await withRuntime(options, ({ store, meter, clock }) =>
    importFiles(filesAt(paths), { store, now: clock.now(), newTally: () => meter.tally(null) }),
  );
  if (!options.json) for (const warning of result.warnings) say(`Warning: ${warning}`);
  print(
    options,
    result,
    result.conversations.map(({ id, title, turns }) => `${id}  ${title}  (${plural(turns, "turn")})`),
  );
}
