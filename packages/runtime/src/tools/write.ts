import { byteSize, cleanPath, fileRef, repositoryOf, toBytes } from "@context-lab/core";
import { z } from "zod";

import { defineTool, type Tool } from "./tool.ts";

export const write: Tool = defineTool({
  name: "react.write",
  description: "Writes a local file in files/, git/projects/NAME/ or git/snapshots/NAME/.",
  input: z.strictObject({ path: z.string(), text: z.string() }),
  async run({ path: given, text }, context) {
    const [path, bytes] = [cleanPath(given), toBytes(text)];
    await context.workspace.write([{ path, bytes }]);
    const last = context.ledger.publications.findLast((event) => event.path === repositoryOf(path));
    const partial =
      last?.path.startsWith("git/projects/") && context.workspace.presenceOf(last.path) === "partly local";
    const warning =
      last && partial
        ? ` Its project is not checked out, so publishing now would drop the other files of ${fileRef(last.turn, last.path)}.`
        : "";
    return { ok: true, text: `Wrote ${byteSize(bytes.length)} to ${path}.${warning}` };
  },
});
