import { plural } from "@context-lab/core";
import { z } from "zod";
import { defineTool, type Tool } from "./tool.ts";

export const codeRun: Tool = defineTool({
  name: "code.run",
  description:
    "Runs JavaScript for at most 5 seconds, without network or process access. It has console, fs.readText(path), fs.writeText(path, text) and fs.list(folder). Returns what it logs and its last expression.",
  input: z.strictObject({ code: z.string() }),
  async run({ code }, { host, clock, workspace, cancel }) {
    const frozenAt = clock.frozen ? clock.now().getTime() : null;
    const { ok, text, writes = [] } = await host.sandbox({ code, frozenAt, folder: workspace.disk.folder }, cancel);
    await workspace.write(writes);
    return { ok, text: text || (writes.length > 0 ? `Wrote ${plural(writes.length, "file")}.` : "") };
  },
});
