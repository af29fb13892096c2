import { type Conversation, isClosed, type RequestOutline, type TurnEntry, unpackOutline } from "@context-lab/core";
import type { Source } from "./source.ts";

/** Enough to lay a conversation out without any of its content. */
export interface Overview {
  conversation: Conversation;
  turns: TurnEntry[];
  requests: RequestOutline[];
}

/** The leading items that can no longer change. The last is never among them, since a log may add to it. */
function settled<T>(items: readonly T[], isFinal: (item: T) => boolean): T[] {
  const open = items.findIndex((item) => !isFinal(item));
  return items.slice(0, open < 0 ? -1 : open);
}

/** Reads only what may have changed since `previous`, and keeps the rest as the very same objects. */
export async function readOverview(
  source: Pick<Source, "call">,
  id: string,
  previous: Overview | undefined,
): Promise<Overview> {
  const turns = settled(previous?.turns ?? [], (entry) => isClosed(entry) && entry.tokens !== null);
  const requests = settled(previous?.requests ?? [], ({ status }) => status !== "saved");
  const [conversation, outline] = await Promise.all([
    source.call("getConversation", { id }),
    source.call("getOutline", { id, query: { turns: turns.length, requests: requests.length } }),
  ]);
  const rest = unpackOutline(outline, id);
  return { conversation, turns: turns.concat(rest.turns), requests: requests.concat(rest.requests) };
}
