import {
  type Event,
  excerpt,
  inRange,
  plural,
  sentTurns,
  sortedUnique,
  stepOf,
  textOf,
  toRanges,
  turnsLabel,
} from "@context-lab/core";
import { compactionIn } from "@context-lab/formats";
import type { View } from "../view.ts";
import type { DetectorInput, Fault } from "./detector.ts";

function remedyFor({ state }: View, what: "turn" | "step"): string {
  const keep = state.captured ? `have the agent keep that ${what}` : what === "turn" ? "pin that turn" : "put it back";
  return `If the model still needs what was said there, ${keep}, or carry the fact forward.`;
}

/** The event with the provider's own summary, or 0. The provider ignores all before it, so a client may leave that out. */
function providersSummary({ blocks }: View): number {
  return blocks.findLast(({ block }) => typeof compactionIn(block)?.summary === "string")?.traced.events[0] ?? 0;
}

/** The turns that the request before held, its own included, and this one does not. */
function droppedTurns({ view, events }: DetectorInput, previous: View): Fault[] {
  const before = new Set([...sentTurns(previous.derivation.turns), previous.summary.turn]);
  const gone = view.derivation.turns.filter(({ state }) => state === "left-out");
  const summarisedTo = events[providersSummary(view) - 1]?.turn ?? 0;
  const dropped = [...before].filter((turn) => turn >= summarisedTo && gone.some((range) => inRange(range, turn)));
  const [first] = dropped;
  if (first === undefined) return [];
  const prompt = previous.blocks
    .map(({ traced }) => events[(traced.events[0] ?? 0) - 1])
    .find((event) => event?.turn === first && event.type === "user.message");
  return [
    {
      kind: "dropped-turn",
      events: prompt ? [prompt.seq] : [],
      message: `This request drops ${turnsLabel(toRanges(dropped))}: ${gone.find((range) => inRange(range, first))?.reason}.`,
      evidence:
        prompt && "parts" in prompt
          ? `Turn ${first} began “${excerpt(textOf(prompt.parts), 120)}”`
          : `The request before held turn ${first}`,
      remedy: remedyFor(view, "turn"),
    },
  ];
}

/** The prompts and steps that a request may be expected to hold after `previous`, each by the event that names it. */
function expectedAfter(previous: View, { view, events, held }: DetectorInput): Set<number> {
  const sent = previous.blocks.flatMap(({ traced }) => traced.events.flatMap((seq) => events[seq - 1] ?? []));
  const expected = new Set(
    sent.flatMap((event) => (event.type === "user.message" ? event.seq : (stepOf(event) ?? []))),
  );
  // A reply that was asked for again, or for which the agent sent another, is not missed. So only a turn's last reply counts.
  const since = events.slice(previous.summary.upTo, view.summary.upTo);
  const reply = since.findLast(
    (event) => event.type === "model.message" && (event.turn === previous.summary.turn || event.injected),
  );
  const wasGiven = reply?.type === "model.message" && reply.request === previous.summary.id;
  // Of several choices in one reply, an agent keeps only one.
  const keptAnother = since.some(
    (event) => event.type === "model.message" && event.request === previous.summary.id && held.has(event.seq),
  );
  if (wasGiven && !keptAnother && reply.turn < view.summary.turn) expected.add(reply.seq);
  return expected;
}

function quote(event: Event): string {
  if (event.type === "tool.call")
    return `Event ${event.seq} called ${excerpt(`${event.name} ${event.arguments}`, 120)}`;
  return `Event ${event.seq} began “${excerpt("parts" in event ? textOf(event.parts) : "", 120)}”`;
}

/** Whole steps, or a prompt, that go from a turn of which something is still sent. */
function droppedSteps(scene: DetectorInput, previous: View): Fault[] {
  const { view, events, held } = scene;
  const omitted = view.derivation.notes.flatMap((note) => (note.kind === "omitted" ? note.events : []));
  const absent = sortedUnique(omitted).flatMap((seq) => (held.has(seq) ? [] : (events[seq - 1] ?? [])));
  if (absent.length === 0 || view.blocks.some(({ traced }) => traced.source === "unknown")) return [];
  // What goes when a summary comes is the compaction's finding.
  const since = events.slice(previous.summary.upTo, view.summary.upTo);
  if (since.some(({ type }) => type === "history.compacted")) return [];
  const expected = expectedAfter(previous, scene);
  for (const seq of held) {
    const event = events[seq - 1];
    expected.delete((event && stepOf(event)) ?? seq);
  }
  // The request for a summary may already lack a step that the summary then stands for. Any other request did without the step.
  const summarised = events.flatMap((event) => {
    if (event.type !== "history.compacted") return [];
    return event.seq <= view.summary.upTo || event.requests?.includes(view.summary.id) ? [event.drops] : [];
  });
  summarised.push({ from: 0, to: providersSummary(view) });
  const dropped = absent.filter(
    (event) => expected.has(stepOf(event) ?? event.seq) && !summarised.some((range) => inRange(range, event.seq)),
  );
  const first = dropped.find((event) => event.type === "tool.call" || ("parts" in event && textOf(event.parts) !== ""));
  if (!first) return [];
  const prompts = dropped.filter(({ type }) => type === "user.message").length;
  const steps = new Set(dropped.flatMap((event) => stepOf(event) ?? [])).size;
  const what = [prompts > 0 && plural(prompts, "prompt"), steps > 0 && plural(steps, "step")].filter(Boolean);
  return [
    {
      kind: "dropped-turn",
      subject: "steps",
      events: [first.seq],
      message: `This request drops ${what.join(" and ")} of ${turnsLabel(toRanges(dropped.map(({ turn }) => turn)))}, and keeps the rest.`,
      evidence: quote(first),
      remedy: remedyFor(view, "step"),
    },
  ];
}

export function dropped(scene: DetectorInput, lastOwn: View): Fault[] {
  return [...droppedTurns(scene, lastOwn), ...droppedSteps(scene, lastOwn)];
}
