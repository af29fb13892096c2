import type { Event, EventOf, Range, TokenCounter } from "@context-lab/core";
import type { Diagnosis } from "../conversation/diagnosis.ts";
import type { Inspector, RequestReading } from "../conversation/inspector.ts";
import { asksForSideJob } from "../findings/side-calls.ts";
import type { Round } from "../trace/holders.ts";
import { type Unrecorded, unrecordedIn } from "../trace/unrecorded.ts";
import { Aftermath, type Moment } from "./aftermath.ts";
import { type Candidate, promptCandidates, ruleCandidates, ruleFilesIn } from "./candidates.ts";
import { departuresOf, type Step, textOfDeparted } from "./departures.ts";
import { clearedByProvider, doubtOf, hiddenPart } from "./doubts.ts";
import { GoneValues } from "./gone-values.ts";
import { eventOfUnit, Holdings, type Unit, unitOf } from "./held.ts";
import { filesHeld, ruleFilesHeld } from "./held-files.ts";
import { finishedDrops, MOST_UNUSED_VALUES, MOST_VALUES, type OpenDrop } from "./listing.ts";
import { isSummary, OUTSIDE, RequestText } from "./request-text.ts";
import { callOf, fileCandidates, isNotable, readsOf, valueCandidate } from "./results.ts";
import type { ContextDrop } from "./shapes.ts";
import { isSamePath } from "./spellings.ts";
import { Survivors } from "./survivors.ts";
import { judge, type Lost } from "./verdict.ts";
import { valuesIn, valuesUsedBy } from "./words.ts";

const VALUES_OF_A_RESULT = 300;
/** In a result with more values than this, none stands out. */
const FEW_VALUES = 8;
const ROUNDS_AT_ONCE = 200;
const CLEARED =
  "The request holds these, but the provider reports that it cleared results. It does not say which, and the oldest go first.";

/** What one catching up reads with. */
interface Sources {
  inspector: Inspector;
  reader: RequestReading;
  count: TokenCounter;
  unrecorded: Unrecorded;
}

/** Goes through a conversation's rounds once, in order, and goes on from there when it has grown. */
export class Ledger {
  /** How many rounds it has seen. */
  walked = 0;
  private readonly diagnosis: Diagnosis;
  private readonly holdings: Holdings;
  private readonly aftermath: Aftermath;
  private readonly survivors = new Survivors();
  private readonly values = new GoneValues<OpenDrop>();
  private readonly drops: OpenDrop[] = [];
  private readonly rewound: Range[] = [];
  /** The candidates of each message that has left and not come back. */
  private readonly departed = new Map<number, Candidate[]>();
  /** The latest loss of each text, so that a sentence which was said twice is lost once. */
  private readonly latest = new Map<string, Lost>();
  private readonly cleared = new Set<number>();
  private readonly rounds: (Moment & { round: Round })[] = [];
  private followed = 0;
  private reopened: RequestText | undefined;

  constructor(diagnosis: Diagnosis) {
    this.diagnosis = diagnosis;
    this.holdings = new Holdings(diagnosis.events);
    this.aftermath = new Aftermath(this.holdings, diagnosis.events.at);
  }

  async catchUp(inspector: Inspector, rounds: readonly Round[]): Promise<ContextDrop[]> {
    const events = await this.diagnosis.events.all();
    const sources: Sources = {
      inspector,
      reader: inspector.store.requestReader(),
      count: inspector.meter.tally(this.diagnosis.id).count,
      unrecorded: await unrecordedIn(inspector, this.diagnosis, rounds),
    };
    for (const round of rounds.slice(this.walked)) {
      const drops = this.drops.length;
      this.walked++;
      if (round.coverage.hidden !== "unreadable") await this.enter(round, events, sources);
      if (this.drops.length > drops || this.walked % ROUNDS_AT_ONCE === 0) await this.diagnosis.yieldToEventLoop();
    }
    await this.followCalls(events, endOfReply(events, this.rounds.at(-1)?.round), sources);
    return finishedDrops(this.drops);
  }

  private async enter(round: Round, events: readonly Event[], sources: Sources): Promise<void> {
    const { holdings, aftermath } = this;
    const { id, upTo } = round.summary;
    await this.followCalls(events, upTo, sources);
    const previous = this.rounds.at(-1)?.round;
    const moment = { id, number: this.walked, round };
    this.rounds.push(moment);
    const since = events.slice(previous?.summary.upTo ?? 0, upTo);
    for (const event of since) if (event.type === "history.rewound") this.rewound.push(event.drops);
    const step: Step = { round, previous, since, ...holdings.advance(round) };

    for (const unit of step.added) this.takeBack(unit);
    const prompts = since.filter(({ type }) => type === "user.message" || type === "signal.received");
    const earlier = this.drops.length;
    await this.findLosses(step, sources);
    await this.findCleared(step, sources);
    for (const prompt of prompts) aftermath.sawPrompt(prompt, moment);
    if (earlier > 0) aftermath.sawAdded(step.added, moment);
  }

  private takeBack(unit: Unit): void {
    const seq = eventOfUnit(unit);
    if (unit !== unitOf(seq)) return;
    for (const candidate of this.departed.get(seq) ?? []) this.survivors.delete(candidate);
    this.departed.delete(seq);
  }

  private textOf(round: Round, units: Iterable<Unit>, { reader }: Sources): RequestText {
    return new RequestText(round, units, { holdings: this.holdings, bytes: { bodies: this.diagnosis.bodies, reader } });
  }

  private open(round: Round, why: Pick<OpenDrop, "cause" | "compaction">, { unrecorded }: Sources): OpenDrop {
    const parts = round.summary.fidelity === "reconstructed" ? unrecorded.parts : [];
    const drop: OpenDrop = { round, cause: why.cause, compaction: why.compaction, found: new Map(), unrecorded: parts };
    this.drops.push(drop);
    return drop;
  }

  private async findLosses(step: Step, sources: Sources): Promise<void> {
    const { round, removed } = step;
    const departures = departuresOf(step, this.holdings, this.rewound, this.diagnosis.events.at);
    const fresh = departures.events.filter(({ seq }) => !this.departed.has(seq));
    const places = [...removed, ...(removed.length > 0 || round.coverage.otherTexts.length > 0 ? [OUTSIDE] : [])];
    if (fresh.length === 0 && departures.compaction === null && !this.survivors.restOn(places)) return;

    const request = this.textOf(round, this.holdings.units, sources);
    const shaken = await this.survivors.shaken(places, request);
    const isRewind = removed.length > 0 && departures.units.length === 0 && departures.compaction === null;
    if (isRewind) return;
    const drop = this.open(round, departures, sources);
    const hidden = hiddenPart(round);
    if (hidden && drop.cause === "compaction") drop.found.set(hidden, []);
    const candidates = fresh.flatMap((event) => {
      const own = this.candidatesOf(event, drop, request);
      this.departed.set(event.seq, own);
      return own;
    });
    await this.judgeAll([...shaken, ...candidates], drop, request, (each) =>
      doubtOf(each, request, sources.unrecorded),
    );
  }

  private async findCleared({ round, previous }: Step, sources: Sources): Promise<void> {
    const { holdings, diagnosis } = this;
    const units = new Set(
      await clearedByProvider({ ...sources, removals: diagnosis.removals, holdings }, round, previous),
    );
    const fresh = [...units].map(eventOfUnit).filter((seq) => !this.cleared.has(seq));
    if (fresh.length === 0) return;
    for (const seq of fresh) this.cleared.add(seq);
    const shown = [...holdings.units].filter((unit) => !units.has(unit));
    const request = new RequestText(round, shown, { holdings, bytes: null });
    const drop = this.open(round, { cause: "provider", compaction: null }, sources);
    drop.found.set(CLEARED, []);
    const results = fresh.flatMap((seq) => diagnosis.events.at(seq) ?? []);
    await this.judgeAll(
      results.flatMap((result) => this.candidatesOf(result, drop, request)),
      drop,
      request,
      () => CLEARED,
    );
  }

  private candidatesOf(event: Event, drop: OpenDrop, request: RequestText): Candidate[] {
    const { at } = this.diagnosis.events;
    const result = event.type === "result.uncut" ? (at(event.of) ?? event) : event;
    const call = callOf(result, at);
    // A rule file that the request has in another version was changed by its author.
    const rules = ruleFilesIn(event, call).flatMap((file) =>
      ruleFilesHeld(request, at).has(file.name) ? [] : ruleCandidates(event, file),
    );
    if (result.type !== "tool.result")
      return [...promptCandidates(event).filter((each) => !isAgentsOwn(each)), ...rules];
    const text = textOfDeparted(event);
    const reads = readsOf(result, at);
    if (call && reads.length > 0)
      return event === result ? [...rules, ...fileCandidates(result, call, text, reads)] : [];
    const values = valuesIn(text, VALUES_OF_A_RESULT);
    if (drop.cause !== "provider") for (const value of values) this.values.add({ value, result: event, drop });
    const notable = values.length <= FEW_VALUES && event === result ? values.filter(isNotable) : [];
    return [...rules, ...notable.map((value) => valueCandidate(result, call, value))];
  }

  private async judgeAll(
    candidates: readonly Candidate[],
    drop: OpenDrop,
    request: RequestText,
    doubt: (candidate: Candidate) => string | null,
  ): Promise<void> {
    const hasSummary = request.texts.some(isSummary) || request.round.coverage.hidden === "compaction";
    let values = 0;
    // Of several reads of one file, the fullest is the one to tell.
    for (const candidate of candidates.toSorted((a, b) => b.weight - a.weight)) {
      // A summary may say a plain statement in wholly other words.
      if (candidate.gist === "statement" && hasSummary) continue;
      if (candidate.kind === "value" && values >= MOST_UNUSED_VALUES) continue;
      if (this.isListed(candidate) || this.holdsFile(request, candidate)) continue;
      const verdict = await judge(candidate, request);
      if (verdict && "places" in verdict) {
        if (drop.cause !== "provider") this.survivors.add(candidate, verdict);
      } else if (verdict) {
        this.record(verdict, drop, doubt(candidate));
        if (candidate.kind === "value") values++;
      }
    }
  }

  private isListed({ kind, text }: Candidate): boolean {
    const loss = this.latest.get(`${kind} ${text}`)?.loss;
    return loss !== undefined && !loss.back?.whole;
  }

  private holdsFile(request: RequestText, { kind, text }: Candidate): boolean {
    return kind === "file" && filesHeld(request, this.diagnosis.events.at).some((path) => isSamePath(path, text));
  }

  private record(lost: Lost, drop: OpenDrop, doubt: string | null): void {
    if (!drop.found.get(doubt)?.push(lost.loss)) drop.found.set(doubt, [lost.loss]);
    // What the provider may have cleared is still in the bytes, and can yet be lost from them.
    if (drop.cause === "provider") lost.loss.restorable = false;
    else this.latest.set(`${lost.candidate.kind} ${lost.candidate.text}`, lost);
    this.aftermath.follow(lost);
  }

  /** Follows the calls and results up to an event. They answer the latest round. */
  private async followCalls(events: readonly Event[], upTo: number, sources: Sources): Promise<void> {
    const moment = this.rounds.at(-1);
    const fresh = events.slice(this.followed, upTo);
    this.followed = Math.max(this.followed, upTo);
    if (!moment || this.drops.length === 0) return;
    for (const event of fresh) {
      if (event.type === "tool.result") await this.aftermath.sawResult(event, moment, sources.count);
      if (event.type !== "tool.call") continue;
      await this.judgeUsedValues(event, moment, sources);
      this.aftermath.sawCall(event, moment);
    }
  }

  /** A value that a call uses is now worth judging, against the request in which its result first was missing. */
  private async judgeUsedValues(call: EventOf<"tool.call">, moment: Moment, sources: Sources): Promise<void> {
    if (this.values.isEmpty) return;
    const { at } = this.diagnosis.events;
    for (const used of valuesUsedBy(call)) {
      const gone = this.values.take(used);
      if (!gone) continue;
      const { value, drop } = gone;
      const result = gone.result.type === "result.uncut" ? (at(gone.result.of) ?? gone.result) : gone.result;
      const candidate = { ...valueCandidate(result, callOf(result, at), value), wasNeverKept: result !== gone.result };
      const listed = [...drop.found.values()].flat();
      const isTold = listed.some(({ kind, text }) =>
        kind === "value" ? text === value.text : kind === "file" && isSamePath(text, value.text),
      );
      if (isTold || listed.filter(({ kind }) => kind === "value").length >= MOST_VALUES) continue;
      if (this.reopened?.round !== drop.round)
        this.reopened = this.textOf(drop.round, this.holdings.unitsOf(drop.round), sources);
      const verdict = await judge(candidate, this.reopened);
      if (!verdict || "places" in verdict) continue;
      verdict.loss.back = this.returnOf(verdict, drop, moment);
      this.record(verdict, drop, doubtOf(candidate, this.reopened, sources.unrecorded));
    }
  }

  /** The request that brought a value back, if the latest round holds it. */
  private returnOf({ missing }: Lost, drop: OpenDrop, latest: Moment): Lost["loss"]["back"] {
    const { holdings } = this;
    const unit = [...holdings.units].find((each) => holdings.passages(each).some((held) => missing[0]?.isIn(held)));
    if (unit === undefined) return null;
    const seq = eventOfUnit(unit);
    const isNew = seq > drop.round.summary.upTo;
    const first = isNew ? this.rounds[this.rounds.findLastIndex(({ round }) => round.summary.upTo < seq) + 1] : latest;
    return { request: (first ?? latest).id, whole: true };
  }
}

/** An app's own request for a title or a summary can pass for a prompt. */
function isAgentsOwn({ gist, event }: Candidate): boolean {
  return gist !== undefined && asksForSideJob(textOfDeparted(event));
}

/** The last event of a round's reply and its results. Events may have been stored whose request has not been read yet. */
function endOfReply(events: readonly Event[], round: Round | undefined): number {
  const upTo = round?.summary.upTo ?? 0;
  let step: number | undefined;
  for (const event of events.slice(upTo)) {
    if (event.type === "model.message") step ??= event.seq;
    const isNext =
      event.type === "model.message" ? event.seq !== step : event.type === "user.message" || "drops" in event;
    if (isNext) return event.seq - 1;
  }
  return events.length;
}
