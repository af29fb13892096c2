import { blockText, type Event, inRange, textOf } from "@context-lab/core";
import type { Task } from "@context-lab/profiles";
import { inForce } from "@context-lab/request";
import { withOrigins } from "../contents/origins.ts";
import { sizedPieces } from "../contents/pieces.ts";
import type { Diagnoser } from "../conversation/diagnoses.ts";
import type { EventAt } from "../conversation/loaded-events.ts";
import { openRequest } from "../conversation/requests.ts";
import { type View, viewOf } from "../view.ts";
import { blocksInForce } from "./holding.ts";
import type { FileLedger, PlanEntry } from "./ledger.ts";
import { ledgerOf } from "./ledgers.ts";
import type { InferredLiveView, InferredPlan } from "./shapes.ts";

const INJECTED_KINDS = new Set(["injected", "rules", "skills", "tools", "instructions"]);

/** `named` is the call that gave its words, and `changed` the result of the call that last made it different. */
type TrackedTask = Task & { named: number; changed: number };

function tasksAfter(entries: readonly PlanEntry[]): TrackedTask[] {
  let tasks = new Map<string, TrackedTask>();
  for (const { change, call, result } of entries) {
    if (change.kind === "set") {
      const before = new Map([...tasks.values()].map((task) => [`${task.status} ${task.text}`, task.changed]));
      tasks = new Map(
        change.tasks.map((task, at) => [
          `at ${at}`,
          { ...task, named: call, changed: before.get(`${task.status} ${task.text}`) ?? result.seq },
        ]),
      );
    } else if (change.kind === "add") {
      const id = /#(\w+)/.exec(textOf(result.parts))?.[1] ?? `call ${call}`;
      tasks.set(id, { text: change.text, status: "pending", named: call, changed: result.seq });
    } else if (change.status === "deleted") tasks.delete(change.id);
    else {
      // Agents can share a list, so a task may be changed that this conversation never added.
      const task = tasks.get(change.id) ?? { text: `Task ${change.id}`, status: "pending", named: call };
      const text = change.text ?? task.text;
      const named = change.text ? call : task.named;
      tasks.set(change.id, { text, status: change.status ?? task.status, named, changed: result.seq });
    }
  }
  return [...tasks.values()];
}

function planOf(
  view: View,
  all: readonly PlanEntry[],
  landmarks: readonly Event[],
  before: number,
): InferredPlan | null {
  const { upTo } = view.summary;
  const rewinds = inForce(landmarks.filter(({ seq }) => seq <= upTo)).drops.filter(
    ({ type }) => type === "history.rewound",
  );
  const entries = all.filter(
    ({ call, result }) => result.seq <= upTo && !rewinds.some(({ drops }) => inRange(drops, call)),
  );
  const last = entries.at(-1);
  if (!last) return null;
  const blocks = blocksInForce(view);
  const calls = new Set(blocks.flatMap(({ block, traced }) => (block.kind === "tool-call" ? traced.events : [])));
  const tasks = tasksAfter(entries).map(({ text, status, named, changed }) => ({
    ...{ text, status, isNew: changed > before },
    isHeld: calls.has(named) || blocks.some(({ block }) => blockText(block).includes(text)),
  }));
  return { tasks, event: last.call };
}

interface RoundBefore {
  upTo: number;
  /** Whether it had a text, among its blocks that are in no event. */
  had(text: string): boolean;
  /** Whether any message up to then had a text, though a summary may have replaced that message since. */
  wasEverSent(text: string): boolean;
}

function injectionsOf(
  view: View,
  eventAt: EventAt,
  before: RoundBefore,
  ledger: FileLedger,
): Omit<InferredLiveView, "plan"> {
  const injected: InferredLiveView["injected"] = [];
  const earlier = new Map<string, InferredLiveView["earlier"][number]>();
  const seen = new Set<string>();
  const blocks = withOrigins(blocksInForce(view), eventAt);
  // A text that is injected again keeps its first event, so only its place after the last reply shows that it came again.
  const lastReply = blocks.findLast(({ block }) => block.kind === "model" || block.kind === "tool-call")?.index ?? -1;
  for (const { block, traced, origin, index } of blocks) {
    if (origin.isFront || traced.source === "repair" || !["system", "user", "tool-result"].includes(block.kind))
      continue;
    const { event } = origin;
    for (const { kind, name: given, text, tokens } of sizedPieces(block, origin, traced.tokens)) {
      if (!INJECTED_KINDS.has(kind)) continue;
      const name = kind === "rules" ? ledger.nameOf(given) : given;
      const isRevisedSince = traced.events.some((seq) => seq > before.upTo);
      const wasThere = event
        ? event.seq <= before.upTo && (!isRevisedSince || ("parts" in event && textOf(event.parts).includes(text)))
        : before.had(text);
      const item = { kind, name, tokens, event: event?.seq ?? null };
      const alike = earlier.get(name);
      if (!wasThere || index > lastReply)
        injected.push({ ...item, text, isNew: !wasThere && !seen.has(text) && !before.wasEverSent(text) });
      else earlier.set(name, { ...item, tokens: tokens + (alike?.tokens ?? 0), count: (alike?.count ?? 0) + 1 });
      seen.add(text);
    }
  }
  return { injected, earlier: [...earlier.values()] };
}

/** An agent's plan at the time of a request, and what its harness injected. Both are inferred from calls and marks. */
export async function requestLiveView(diagnoser: Diagnoser, id: string): Promise<InferredLiveView> {
  const view = viewOf(await openRequest(diagnoser, id));
  if (!view) return { plan: null, injected: [], earlier: [] };
  const { conversation, upTo } = view.summary;
  const ledger = await ledgerOf(diagnoser, conversation);
  const diagnosis = diagnoser.diagnoses.memo(conversation);
  // A retry has reached the same event as the call that failed, and is compared with the round before both.
  const previous = (await diagnosis.sight()).findLast(({ summary }) => summary.upTo < upTo)?.summary;
  const hasLooseBlocks = view.blocks.some(({ traced }) => traced.source && traced.part !== "front");
  const saved = previous && hasLooseBlocks ? await diagnoser.store.requestReader().saved(previous.id) : null;
  const loose = ((saved && viewOf(saved))?.blocks ?? []).map(({ block }) => blockText(block));
  const injectedTexts = diagnosis.events.leading
    .slice(0, previous?.upTo ?? 0)
    .flatMap((event) =>
      event.type === "harness.message" || event.type === "system.message" ? textOf(event.parts) : [],
    );
  const before: RoundBefore = {
    upTo: previous?.upTo ?? 0,
    had: (text) => loose.some((each) => each.includes(text)),
    wasEverSent: (text) => injectedTexts.some((each) => each.includes(text)),
  };
  return {
    plan: planOf(view, ledger.plans, diagnosis.events.landmarks, before.upTo),
    ...injectionsOf(view, diagnosis.events.at, before, ledger),
  };
}
