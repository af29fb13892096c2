import { type Conversation, subAgentsBelow } from "@context-lab/core";

/** A conversation with the sub-agents and side jobs below it, each after its parent. */
export interface Family {
  conversation: Conversation;
  below: Conversation[];
  /** The time of the latest event in any of them. An empty conversation was active when it was made. */
  activeAt: string;
}

/** A log may give its times in any zone, so they are compared as instants. */
export function instantOf({ activeAt }: Pick<Family, "activeAt">): number {
  return Date.parse(activeAt) || 0;
}

/** `others` needs to hold only what may be below the conversation. */
export function familyOf(conversation: Conversation, others: readonly Conversation[]): Family {
  const below = subAgentsBelow(conversation.id, others);
  const times = [conversation, ...below].map(({ activeAt, createdAt }) => ({ activeAt: activeAt ?? createdAt }));
  const { activeAt } = times.reduce((latest, each) => (instantOf(each) > instantOf(latest) ? each : latest));
  return { conversation, below, activeAt };
}

export function membersOf({ conversation, below }: Family): Conversation[] {
  return [conversation, ...below];
}

/**
 * The top-level conversations, in the order given. A fork is one, since it outlives its original. So is a child whose parent
 * is not listed, and one conversation of a loop of parents: every conversation is in exactly one family.
 */
export function topFamilies(all: readonly Conversation[]): Family[] {
  const byId = new Map(all.map((conversation) => [conversation.id, conversation]));
  const tops = new Map<Conversation, Conversation>();
  const members = new Map<Conversation, Conversation[]>();
  for (const conversation of all) {
    const path = new Set([conversation]);
    let top = conversation;
    while (!tops.has(top)) {
      const parent = top.parent && top.parent.kind !== "fork" ? byId.get(top.parent.id) : undefined;
      if (!parent || path.has(parent)) break;
      path.add(parent);
      top = parent;
    }
    top = tops.get(top) ?? top;
    for (const each of path) tops.set(each, top);
    if (!members.get(top)?.push(conversation)) members.set(top, [conversation]);
  }
  return all.filter((each) => members.has(each)).map((top) => familyOf(top, members.get(top) ?? []));
}
