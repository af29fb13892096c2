import { excerpt, messageOf, tryJson, wireName } from "@context-lab/core";
import { codeRun } from "./code-run.ts";
import type { Tool, ToolContext, ToolOutcome } from "./tool.ts";

export const TOOLS: readonly Tool[] = [codeRun];

/** Finds a tool by its own name or by the one that it travels under. */
export function findTool(tools: readonly Tool[], name: string): Tool | undefined {
  return tools.find(({ definition }) => wireName(definition.name) === wireName(name));
}

export async function runTool(
  tools: readonly Tool[],
  call: { name: string; arguments: string },
  context: ToolContext,
): Promise<ToolOutcome> {
  const tool = findTool(tools, call.name);
  if (!tool) {
    const names = tools.map(({ definition }) => definition.name).join(", ");
    return { ok: false, text: `No tool named ${excerpt(call.name, 80)} can run here. Use one of these — ${names}.` };
  }
  try {
    return await tool.run(tryJson(call.arguments), context);
  } catch (error) {
    return { ok: false, text: `${tool.definition.name} could not finish. ${messageOf(error)}` };
  }
}
