import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { plural, UserError } from "@context-lab/core";
import { copyStore, isPostgresUrl, type StorePlace } from "@context-lab/store";
import { nameOfPlace, refuseMissingStore, type SharedOptions, storePlace, withSettledRuntime } from "../options.ts";
import { EXIT, print, progressTeller } from "../output.ts";

export interface CopyOptions extends SharedOptions {
  to: string;
}

/** A URL of another kind is not quoted, since it may hold a password. */
function targetOf(to: string): StorePlace {
  if (isPostgresUrl(to)) return { url: to };
  const folder = to.startsWith("file://") ? fileURLToPath(to) : to.replace(/^(sqlite:(\/\/)?|file:)/, "");
  if (folder.trim() === "" || /:\/\/|:.*@/.test(folder))
    throw new UserError("invalid-input", "--to takes a URL that starts with postgres://, or a data folder for SQLite.");
  return resolve(folder);
}

export async function copy(options: CopyOptions): Promise<void> {
  const [from, to] = [storePlace(options), targetOf(options.to)];
  refuseMissingStore(options, "copy");
  if (nameOfPlace(from) === nameOfPlace(to))
    throw new UserError("invalid-input", `${nameOfPlace(to)} is the store itself. Give --to another.`);
  await withSettledRuntime(options, async () => undefined);
  const tell = progressTeller();
  const { rows, problems } = await copyStore(from, to, (table, count) => tell(`${table}: ${plural(count, "row")}`));
  const ok = problems.length === 0;
  print(options, { ok, problems, rows }, [
    ...problems,
    `Copied ${plural(rows.conversations ?? 0, "conversation")} and ${plural(rows.requests ?? 0, "request")} to ${nameOfPlace(to)}.`,
    ok
      ? "Every row reads back the same, and every hash and reference holds. The original is untouched."
      : `The copy has ${plural(problems.length, "problem")}, which \`verify\` should find in the original too.`,
  ]);
  if (!ok) process.exitCode = EXIT.checkFailed;
}
