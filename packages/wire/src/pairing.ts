import type { WireMessage } from "./codec.ts";
import { ofKind } from "./content.ts";

const TOOL_NAME = /^[\w-]{1,64}$/;

export function badToolName(tools: readonly { name: string }[]): string | null {
  const seen = new Set<string>();
  for (const [index, { name }] of tools.entries()) {
    if (!TOOL_NAME.test(name)) return `tools[${index}]: a name may hold only letters, digits, _ and -, at most 64`;
    if (seen.has(name)) return `tools[${index}]: the name ${name} is used twice`;
    seen.add(name);
  }
  return null;
}

/**
 * Every call is answered once before anything else follows, and every result has its call.
 * `mergesRoles` is for a provider that reads neighbouring messages of one role as one.
 */
export function brokenPairing(messages: readonly WireMessage[], mergesRoles: boolean): string | null {
  const open = new Map<string, number>();
  const unanswered = (): string | null => {
    const [first] = open;
    return first ? `messages[${first[1]}]: the tool call ${first[0]} has no result right after it` : null;
  };
  for (const [index, { role, blocks }] of messages.entries()) {
    const continuesModel = mergesRoles && messages[index - 1]?.role === "model";
    if (role === "model" && !continuesModel && open.size > 0) return unanswered();
    for (const block of blocks) {
      if (block.kind === "tool-result") {
        if (role !== "user" || !open.delete(block.id)) {
          return `messages[${index}]: the tool result ${block.id} has no call right before it`;
        }
      } else if (role !== "model" && open.size > 0) return unanswered();
    }
    for (const { id } of ofKind(blocks, "tool-call")) {
      if (role !== "model") return `messages[${index}]: only the assistant can call a tool`;
      if (open.has(id)) return `messages[${index}]: the call id ${id} is used twice`;
      open.set(id, index);
    }
  }
  return unanswered();
}
