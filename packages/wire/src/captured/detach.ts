import { type Derivation, type Format, isRecord, toolsAfterLead, tryJson } from "@context-lab/core";
import { recordOr } from "../fields.ts";
import { layOut } from "../formats.ts";
import { withMembers } from "../raw-json.ts";

export interface Draft {
  text: string;
  derivation: Derivation;
}

/**
 * Removes the members with which a call would add to what the provider holds for the user, or use it up. A draft
 * without blocks may be any text, since a provider can accept what we cannot read.
 */
export function detach(format: Format, draft: Draft): Draft {
  const { text, derivation } = draft;
  const body = tryJson(text);
  if (!isRecord(body) || format === "openai-chat") return draft;
  const member = format === "anthropic-messages" ? "thread" : "conversation";
  if (member === "thread" ? recordOr(body.thread).type !== "continue" : !body.conversation) return draft;
  const laid = derivation.blocks.length > 0 ? layOut(format, body).blocks : [];
  const kept = laid
    .map((placed, index) => ({ ...placed, traced: derivation.blocks[index] }))
    .filter(({ pointer, block }) => !(pointer && block.kind === "opaque" && block.native.value.type === member));
  const blocks = toolsAfterLead(kept).flatMap(({ traced }) => traced ?? []);
  const reason = `\`${member}\` was removed, so that the replay leaves your real conversation alone; what it held before the capture began is not sent`;
  return {
    text: withMembers(text, { [member]: undefined }),
    derivation: { ...derivation, blocks, notes: [...derivation.notes, { kind: "adjusted", events: [], reason }] },
  };
}
