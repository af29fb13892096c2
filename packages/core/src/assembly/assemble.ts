import { z } from "zod";
import type { Dialect, Note, PlacedBlock } from "../blocks.ts";
import { type Event, groupByTurn } from "../events.ts";
import type { History, TokenCounter } from "../history.ts";
import { LiveState, type LiveView, renderLiveView, renderSourcesPool } from "../live-view.ts";
import { mergeRanges } from "../ranges.ts";
import {
  candidateTurns,
  heldRanges,
  overrideDecisions,
  type Selection,
  select,
  type TurnDecision,
  type Verdict,
} from "../selection.ts";
import { type Exclusions, loadExclusions } from "./exclusions.ts";
import { AgentFront, renderFront } from "./front.ts";
import { type Counted, countBlocks, sumTokens, turnSizes } from "./measure.ts";
import { assignCallIds, type Draft, dropLaterReasoning, dropOrphanServerResults, padEnds } from "./passes.ts";
import { type RenderedTurn, renderTurn } from "./render-turn.ts";

/** All that a request depends on besides its events and its selection. A transcript has no agent and no live state. */
export const RoundState = z.object({
  turn: z.int(),
  /** The last event that had happened. */
  upTo: z.int(),
  agent: AgentFront.nullable(),
  live: LiveState.nullable(),
});
export type RoundState = z.infer<typeof RoundState>;

export interface AssemblyInput {
  history: History;
  count: TokenCounter;
  dialect: Dialect;
  state: RoundState;
  selection: Selection;
}

export interface Assembly {
  blocks: Counted<PlacedBlock>[];
  turns: TurnDecision[];
  notes: Note[];
  liveView: LiveView | null;
}

async function decide(
  { history, count, state, selection }: AssemblyInput,
  exclusions: Exclusions,
): Promise<TurnDecision[]> {
  const earlier = state.turn - 1;
  const sizes =
    selection.budget === undefined
      ? undefined
      : await turnSizes(history, candidateTurns(selection, earlier), count, exclusions);
  return select(selection, earlier, (turn) => sizes?.get(turn) ?? 0);
}

function verdictOn({ blocks, omissions }: RenderedTurn): Verdict | undefined {
  const [first] = omissions;
  if (!first) return undefined;
  if (blocks.length === 0) return { state: "left-out", reason: first.reason };
  const count = omissions.reduce((sum, { events }) => sum + events.length, 0);
  return { state: "partial", reason: `${count === 1 ? "1 event is" : `${count} events are`} left out` };
}

/** The number of the first event that the request lacks or alters. */
function firstChange(loaded: readonly Event[], rendered: readonly Omit<RenderedTurn, "blocks">[]): number {
  const gap = loaded.findIndex(({ seq }, index) => seq !== index + 1);
  return rendered
    .flatMap(({ omissions, notes }) => [...omissions, ...notes.filter(({ kind }) => kind === "revised")])
    .reduce((least, { events }) => Math.min(least, events[0] ?? least), gap < 0 ? Number.POSITIVE_INFINITY : gap + 1);
}

function tailOf(liveView: LiveView): PlacedBlock[] {
  return [
    { part: "sources", source: "sources-pool", events: [], block: { kind: "user", text: renderSourcesPool() } },
    { part: "live", source: "live-view", events: [], block: { kind: "user", text: liveView.text } },
  ];
}

/** From events to the blocks of one request, with a record of every decision on the way. */
export async function assemble(input: AssemblyInput): Promise<Assembly> {
  const { history, count, dialect, state, selection } = input;
  const exclusions = await loadExclusions(history, selection, state.upTo);
  const decisions = await decide(input, exclusions);

  const wanted = mergeRanges([{ from: 0, to: 0 }, ...heldRanges(decisions), { from: state.turn, to: state.turn }]);
  const loaded = (await history.eventsOfTurns(wanted)).filter(({ seq }) => seq <= state.upTo);
  const byTurn = groupByTurn(loaded);
  const front = renderFront(byTurn.get(0) ?? [], state.agent, dialect, exclusions);
  byTurn.delete(0);
  const turns = [...byTurn].map(([turn, events]) => ({ turn, ...renderTurn(events, dialect, exclusions) }));

  let draft: Draft = {
    blocks: front.blocks.concat(
      turns.flatMap(({ turn, blocks }) =>
        blocks.map((traced): PlacedBlock => ({ ...traced, part: turn === state.turn ? "turn" : "history" })),
      ),
    ),
    notes: front.notes.concat(turns.flatMap(({ notes }) => notes)),
  };
  draft = dropOrphanServerResults(draft);
  draft = dropLaterReasoning(draft, firstChange(loaded, [front, ...turns]));
  draft = assignCallIds(draft, loaded, dialect);
  draft = padEnds(draft, dialect, state.live !== null);

  const prefix = await countBlocks(draft.blocks, count);
  const liveView = state.live && renderLiveView(state.live, state.turn, sumTokens(prefix));
  const verdicts = new Map<number, Verdict>();
  for (const rendered of turns) {
    const verdict = verdictOn(rendered);
    if (verdict) verdicts.set(rendered.turn, verdict);
  }
  return {
    blocks: prefix.concat(await countBlocks(liveView ? tailOf(liveView) : [], count)),
    turns: overrideDecisions(decisions, verdicts),
    notes: draft.notes,
    liveView,
  };
}
