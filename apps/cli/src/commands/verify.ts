import { plural, UserError } from "@context-lab/core";
import { refuseMissingStore, type SharedOptions, withRuntime } from "../options.ts";
import { EXIT, print } from "../output.ts";

export async function verify(options: SharedOptions): Promise<void> {
  refuseMissingStore(options, "verify");
  const problems = await withRuntime(options, ({ store }) => store.verify()).catch((error: unknown) => {
    if (error instanceof UserError && error.code === "store-damaged") return [error.message];
    throw error;
  });
  const ok = problems.length === 0;
  const verdict = ok ? "Every hash, event number and reference holds." : `${plural(problems.length, "problem")} found.`;
  print(options, { ok, problems }, [...problems, verdict]);
  if (!ok) process.exitCode = EXIT.checkFailed;
}
