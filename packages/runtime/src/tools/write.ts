import { byteSize, repositoryOf, toBytes } from "@context-lab/core";
import { cleanPath } from "@context-lab/workspace";
import { z } from "zod";
import { checkoutAdvice } from "./not-local.ts";
import { defineTool, type Tool } from "./tool.ts";

export const write: Tool = defineTool({
  name: "react.write",
  description: "Writes a local file in files/, git/projects/NAME/ or git/snapshots/NAME/.",
  input: z.strictObject({ path: z.string(), text: z.string() }),
  async run({ path: given, text }, context) {
    const [path, bytes] = [cleanPath(given), toBytes(text)];
    const advice = repositoryOf(path)?.startsWith("git/projects/") && checkoutAdvice(context, path);
    await context.workspace.write([{ path, bytes }]);
    const warning = advice
      ? ` Its project is not checked out, so publishing now would drop the project's other files. ${advice} to keep them.`
      : "";
    return { ok: true, text: `Wrote ${byteSize(bytes.length)} to ${path}.${warning}` };
  },
});
