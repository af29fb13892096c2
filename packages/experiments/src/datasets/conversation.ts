import { type Event, withText } from "@context-lab/core";
import { asksToRecall } from "@context-lab/fixture";
import type { DatasetOf } from "../spec.ts";
import { holdsWords } from "../whole-words.ts";
import type { Sample } from "./sample.ts";

/** These point to requests and files, which stay behind in the user's conversation. */
const LEFT_BEHIND = new Set<Event["type"]>(["request.saved", "file.published", "source.added", "plan.set"]);

/** A conversation's messages, numbered anew, with its last turn closed. Signals that wait for a turn are left out. */
export function snapshotOf(events: readonly Event[], turns: number): Event[] {
  const kept = events.filter(({ type, turn }) => !LEFT_BEHIND.has(type) && turn <= turns);
  // An event that is left behind gets the number of the one before it.
  const numbers = [0];
  for (const { seq } of events)
    numbers[seq] = (numbers[seq - 1] ?? 0) + (kept[numbers[seq - 1] ?? 0]?.seq === seq ? 1 : 0);
  const renumber = (seq: number | null): number | null => (seq === null ? null : (numbers[seq] ?? 0));
  const copies = kept.map((event): Event => {
    const links = (["seq", "step", "call", "of"] as const).flatMap((name) =>
      name in event ? [[name, renumber(Reflect.get(event, name))]] : [],
    );
    const drops = "drops" in event && {
      drops: { from: (numbers[event.drops.from - 1] ?? 0) + 1, to: numbers[event.drops.to] ?? 0 },
    };
    return { ...event, ...Object.fromEntries(links), ...drops, ...("request" in event && { request: undefined }) };
  });
  const last = copies.at(-1);
  const isOpen =
    last && last.turn > 0 && !copies.some(({ type, turn }) => type === "turn.closed" && turn === last.turn);
  return isOpen
    ? [
        ...copies,
        {
          type: "turn.closed",
          status: "interrupted",
          ending: "recorded",
          seq: last.seq + 1,
          turn: last.turn,
          at: last.at,
        },
      ]
    : copies;
}

/** Without named turns, the evidence is the expected text itself, and its depth that of the last turn which holds it. */
export function conversationSample(events: Event[], { questions }: DatasetOf<"conversation">): Sample {
  const turns = events.at(-1)?.turn ?? 0;
  return {
    events,
    questions: questions.map(({ ask, expect, evidence }) => {
      const holder = events.findLast((event) =>
        holdsWords(event.type === "tool.call" ? event.arguments : (withText(event).text ?? ""), expect),
      );
      return {
        text: ask,
        expected: expect,
        evidence: evidence?.map((turn) => ({ id: `turn ${turn}`, turn: turn <= turns ? turn : null })) ?? [
          holder ? { id: expect, turn: holder.turn, text: expect } : { id: expect, turn: null },
        ],
        kind: null,
        suitsFixture: asksToRecall(ask),
      };
    }),
  };
}
