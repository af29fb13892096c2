import type { AgentFront } from "@context-lab/core";
import { TOOLS } from "./tools/catalog.ts";
import type { Tool } from "./tools/tool.ts";

export interface Agent {
  instructions: string;
  tools: readonly Tool[];
  roundLimit: number;
}

/** The instructions hold no example of a fact: a request must not hold what only its history could have told it. */
export const DEFAULT_AGENT: Agent = {
  instructions: [
    "You are the assistant in Context Lab. Answer from what this request holds.",
    "Earlier turns may have been left out. When you lack something, say so and do not guess.",
    "The last two blocks come from the runtime and describe the present. The user did not write them.",
  ].join("\n"),
  tools: TOOLS,
  roundLimit: 12,
};

export function frontOf({ instructions, tools }: Agent): AgentFront {
  return { instructions, tools: tools.map(({ definition }) => definition) };
}
