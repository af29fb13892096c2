import { fileRef, repositoryOf, type UserError } from "@context-lab/core";
import { latestCovering, refuse } from "@context-lab/workspace";
import type { ToolContext } from "./tool.ts";

/** How to get a published path onto the disk. Null when it was never published, or its project is there already. */
export function checkoutAdvice({ ledger, workspace }: ToolContext, path: string): string | null {
  const published = latestCovering(ledger.publications, path);
  const repository = repositoryOf(path);
  if (!published || (repository && !workspace.disk.walk(repository).next().done)) return null;
  const to = repository ?? path;
  const ref = fileRef(published.turn, to);
  return /^(files|git\/projects)\//.test(to) ? `Check out ${ref} to ${to} first` : `Read or pull ${ref} instead`;
}

export function notLocal(context: ToolContext, path: string): UserError {
  const advice = checkoutAdvice(context, path);
  return refuse(
    advice
      ? `${path} is not local, since each turn starts with an empty workspace. ${advice}.`
      : `${path || "The workspace"} is not local. Create it with react.write, or check out a ref to it.`,
  );
}
