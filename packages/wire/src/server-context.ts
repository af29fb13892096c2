import { byteSize, type Format, LIMITS, UserError } from "@context-lab/core";
import type { Json } from "./codec.ts";
import { recordOr, recordsIn, textOr } from "./fields.ts";
import { itemType } from "./openai-responses.ts";
import { openRawBody, type RawBody } from "./raw-body.ts";

/** What a provider holds after a call: its messages with the reply, and the other members of its body. */
export type Earlier = Pick<RawBody, "items" | "members">;

/** Where held context is looked up. Null is for something that was never captured. */
export interface HeldContext {
  /** `name` is one of the `holdings` of an earlier call. */
  earlier(name: string): Promise<Earlier | null>;
  item(id: string): Promise<string | null>;
}

export interface Expansion {
  text: string;
  /** The indexes of the messages that the provider supplied. */
  heldItems: Set<number>;
  /** It supplied the instructions and tools too. */
  heldFront: boolean;
}

export function conversationIdOf({ conversation }: Json): string {
  return textOr(conversation) || textOr(recordOr(conversation).id);
}

/** The name of the earlier call that a body goes on from, or null. */
export function continuationOf(format: Format, body: Json): string | null {
  const id =
    format === "anthropic-messages"
      ? textOr(recordOr(body.thread).previous_message_id)
      : format === "openai-responses" && (textOr(body.previous_response_id) || conversationIdOf(body));
  return id || null;
}

/** The names under which a later call can point to this one, or to the items of its reply. */
export function holdings(format: Format, request: Json, reply: Json): string[] {
  if (format === "openai-chat") return [];
  const items = recordsIn(reply.output).map(({ id }) => textOr(id));
  return [textOr(reply.id), conversationIdOf(request), ...items].filter((name) => name !== "");
}

export function earlierOf(format: Format, context: string, reply: Json): Earlier {
  const { items, members } = openRawBody(format, context);
  const said =
    format === "anthropic-messages" ? [{ role: "assistant", content: reply.content }] : recordsIn(reply.output);
  return { members, items: [...items, ...said.map((item) => JSON.stringify(item))] };
}

/** What a call takes over from the one that it continues. A pointer among these was itself never resolved. */
const INHERITED: Partial<Record<Format, string[]>> = {
  "anthropic-messages": ["thread", "system", "tools"],
  "openai-responses": ["previous_response_id", "conversation"],
};

/** Writes out the context that a body only points to. Null when it points to none that is known. */
export async function expandContext(
  format: Format,
  text: string,
  body: Json,
  held: HeldContext,
): Promise<Expansion | null> {
  const name = continuationOf(format, body);
  const earlier = name === null ? null : await held.earlier(name);
  const referenced = new Map<number, string>();
  for (const [index, item] of recordsIn(format === "openai-responses" && body.input).entries()) {
    const found = itemType(item) === "item_reference" ? await held.item(textOr(item.id)) : null;
    if (found !== null) referenced.set(index, found);
  }
  if (!earlier && referenced.size === 0) return null;

  const before = earlier?.items ?? [];
  // A small body can point to one large item again and again.
  if ([...before, ...referenced.values()].reduce((size, item) => size + item.length, text.length) > LIMITS.decodedBytes)
    throw new UserError(
      "too-large",
      `with the context that it points to, the body is more than ${byteSize(LIMITS.decodedBytes)}`,
    );
  const own = openRawBody(format, text);
  const inherited = (earlier ? (INHERITED[format] ?? []) : []).map((member) => {
    const isFront = member === "system" || member === "tools";
    return [member, (isFront ? own.members.get(member) : undefined) ?? earlier?.members.get(member)];
  });
  return {
    text: own.rewrite(
      [...before, ...own.items.map((item, index) => referenced.get(index) ?? item)],
      Object.fromEntries(inherited),
    ),
    heldItems: new Set([...before.keys(), ...[...referenced.keys()].map((index) => before.length + index)]),
    heldFront: earlier !== null && format === "anthropic-messages" && !body.system && !body.tools,
  };
}
