import { allPages, type Finding, plural, Severity, UserError } from "@context-lab/core";
import { foldFindings } from "@context-lab/diagnose";
import { listFindings, type Runtime } from "@context-lab/runtime";
import { type SharedOptions, withSettledRuntime } from "../options.ts";
import { EXIT, print } from "../output.ts";

export interface CheckOptions extends SharedOptions {
  failOn: Severity;
}

/** A check of nothing would pass, and in CI that would hide an agent whose calls were never captured. */
async function everyConversation({ store }: Runtime): Promise<string[]> {
  const ids = (await allPages((after) => store.listConversations({ after }))).map(({ id }) => id);
  if (ids.length > 0) return ids;
  throw new UserError(
    "not-found",
    "The store holds no conversation to check. Capture or import one first, and check --data.",
  );
}

function linesOf([{ severity, kind, cause, message, evidence, remedy, link }, ...repeats]: [
  Finding,
  ...Finding[],
]): string[] {
  const again = repeats.length > 0 ? ` (and ${repeats.length} more like it)` : "";
  return [
    `${severity} ${kind}${cause ? `, ${cause}` : ""}${again}`,
    `  ${message}`,
    `  Evidence: ${evidence}`,
    `  Remedy: ${remedy}`,
    `  In the console: ${link}`,
  ];
}

export async function check(ids: string[], options: CheckOptions): Promise<void> {
  const each = await withSettledRuntime(options, async (runtime) => {
    const found: Finding[][] = [];
    for (const id of ids.length > 0 ? ids : await everyConversation(runtime))
      found.push(await listFindings(runtime, id));
    return found;
  });
  const items = each.flat();
  const ok = items.every(
    ({ severity }) => Severity.options.indexOf(severity) > Severity.options.indexOf(options.failOn),
  );
  const counts = Severity.options.map((wanted) =>
    plural(items.filter(({ severity }) => severity === wanted).length, wanted === "info" ? "note" : wanted),
  );
  print(options, { ok, items, next: null }, [
    ...each.flatMap(foldFindings).flatMap(linesOf),
    `${counts.join(", ")} in ${plural(each.length, "conversation")}.`,
  ]);
  if (!ok) process.exitCode = EXIT.checkFailed;
}
