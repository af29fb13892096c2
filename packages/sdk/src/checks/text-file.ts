import { readFile, stat } from "node:fs/promises";
import { byteSize, decodeText, isBinary, LIMITS, messageOf, UserError } from "@context-lab/core";

/** A rule file or a spec, in whatever encoding it was saved. `what` is such as "The rule file". */
export async function readTextFile(path: string, what: string): Promise<string> {
  const unreadable = (error: unknown): never => {
    throw new UserError("not-found", `${what} ${path} cannot be read: ${messageOf(error)}.`);
  };
  if ((await stat(path).catch(unreadable)).size > LIMITS.ruleFileBytes)
    throw new UserError("too-large", `${what} ${path} is larger than the limit of ${byteSize(LIMITS.ruleFileBytes)}.`);
  const bytes = await readFile(path).catch(unreadable);
  if (isBinary(bytes)) throw new UserError("invalid-input", `${what} ${path} is not text.`);
  return decodeText(bytes);
}
