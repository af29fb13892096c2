import { type EventOf, excerpt, messageOf, tryJson, UserError, wireName } from "@context-lab/core";
import type { Runtime } from "../runtime.ts";
import type { TurnPlan } from "../turn-plan.ts";
import { checkout } from "./checkout.ts";
import { codeRun } from "./code-run.ts";
import { hide } from "./hide.ts";
import { patch } from "./patch.ts";
import { plan as planTool } from "./plan.ts";
import { publish } from "./publish.ts";
import { pull } from "./pull.ts";
import { read } from "./read.ts";
import { search } from "./search.ts";
import type { Tool, ToolContext, ToolOutcome } from "./tool.ts";
import { wait } from "./wait.ts";
import { webFetch, webSearch } from "./web.ts";
import { write } from "./write.ts";

export const TOOLS: readonly Tool[] = [
  read,
  pull,
  checkout,
  write,
  patch,
  search,
  publish,
  hide,
  planTool,
  codeRun,
  webSearch,
  webFetch,
  wait,
];

function cancelled(cancel: AbortSignal): ToolOutcome {
  return { ok: false, text: `${messageOf(cancel.reason)} It changed nothing.` };
}

/** Finds a tool by its own name or by the one that it travels under. */
export function findTool(tools: readonly Tool[], name: string): Tool | undefined {
  return tools.find(({ definition }) => wireName(definition.name) === wireName(name));
}

function contextOf({ host, clock, store }: Runtime, plan: TurnPlan, step: number, cancel: AbortSignal): ToolContext {
  const { conversation, turn, workspace, objects, ledger, agent } = plan;
  const reach: ToolContext["reach"] = {
    ...{ turn, objects },
    publications: ledger.publications,
    sources: ledger.sources,
    eventAt: async (seq) => (await store.history(conversation).eventsAt([seq]))[0],
    mounts: host.mounts,
    skills: agent.skills,
  };
  return { host, clock, store, conversation, turn, workspace, objects, ledger, step, reach, cancel };
}

export async function runTool(
  runtime: Runtime,
  plan: TurnPlan,
  call: EventOf<"tool.call">,
  cancel: AbortSignal,
): Promise<ToolOutcome> {
  if (cancel.aborted) return cancelled(cancel);
  const tool = findTool(plan.agent.tools, call.name);
  if (!tool) {
    const names = plan.agent.tools.map(({ definition }) => definition.name).join(", ");
    return {
      ok: false,
      text: `No tool named ${excerpt(call.name, 80)} can run here. ${names ? `Use one of these — ${names}.` : "This agent has no tools."}`,
    };
  }
  try {
    return await tool.run(tryJson(call.arguments), contextOf(runtime, plan, call.step, cancel));
  } catch (error) {
    if (error instanceof UserError) return { ok: false, text: error.message };
    if (cancel.aborted) return cancelled(cancel);
    // The scratch folder's name is random, and must not reach a request.
    return {
      ok: false,
      text: `${tool.definition.name} could not finish. ${messageOf(error).replaceAll(plan.workspace.disk.folder, "")}`,
    };
  }
}
