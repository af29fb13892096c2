import { z } from "zod";
import { defineTool, type Tool } from "./tool.ts";

export const codeRun: Tool = defineTool({
  name: "code.run",
  description:
    "Runs JavaScript in a sandbox without network or process access, for at most 5 seconds. Returns what it logs and its last expression.",
  input: z.strictObject({ code: z.string() }),
  run: ({ code }, { sandbox, clock }) => sandbox({ code, frozenAt: clock.frozen ? clock.now().getTime() : null }),
});
