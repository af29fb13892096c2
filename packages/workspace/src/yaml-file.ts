import { describeIssues, messageOf, UserError } from "@context-lab/core";
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";

/** Where a path leads in the text, or else the deepest key on the way to it that is there. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  let [node, offset]: [unknown, number] = [document.contents, document.contents?.range?.[0] ?? 0];
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step))
      : undefined;
    const item = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(item)) break;
    [node, offset] = [pair ? pair.value : item, item.range?.[0] ?? offset];
  }
  return offset;
}

/** Checks a YAML or JSON text against a schema. `what` names it in the error, which gives each wrong key and its line. */
export function parseYaml<T>(schema: z.ZodType<T>, text: string, what: string): T {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, logLevel: "error" });
  let value: unknown;
  try {
    const [problem] = document.errors;
    if (problem) throw problem;
    value = document.toJS();
  } catch (error) {
    throw new UserError(
      "invalid-input",
      `${what} is not valid YAML: ${messageOf(error).split("\n")[0]?.replace(/:$/, ".")}`,
    );
  }
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  for (const issue of result.error.issues) {
    const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    Object.assign(issue, { message: `${issue.message} (line ${lineCounter.linePos(offsetOf(document, path)).line})` });
  }
  throw new UserError("invalid-input", `${what} is not valid. ${describeIssues(result.error)}`);
}
