import type { Finding, Page, RequestSummary } from "@context-lab/core";
import {
  CACHE_SOURCES,
  type Examination,
  Examiner,
  HistoryText,
  type Round,
  reconstructedSightings,
  type Sighting,
  shortfallOf,
  sightingOf,
  type View,
  viewOf,
  withoutDeferredTools,
} from "@context-lab/diagnose";
import type { Records, RequestReading } from "./inspector.ts";
import { Reconstructions } from "./reconstruction.ts";

const MANIFESTS_AT_ONCE = 50;
const EVENTS_AT_ONCE = 2000;

/** Lets other work run in the middle of a long reading. */
export type Breathe = () => Promise<unknown>;

/** The calls whose cache entries a request may have met. */
export async function viewsBefore(reader: RequestReading, id: string): Promise<View[]> {
  const views: View[] = [];
  for (const earlier of await reader.callsBefore(id, CACHE_SOURCES)) {
    const saved = await reader.saved(earlier);
    const view = saved && viewOf(saved);
    if (view) views.push(view);
  }
  return views;
}

/** What is known about one conversation's requests. It follows from the store, and reads only what has been added since. */
export class Diagnosis {
  readonly history = new HistoryText();
  readonly reconstructions = new Reconstructions(this.history.events);
  /** By request. Those whose body is unreadable, and reconstructed ones, have none. */
  readonly examinations = new Map<string, Examination>();
  transcriptFindings: Finding[] = [];
  private readonly store: Records;
  private readonly id: string;
  private readonly breathe: Breathe;
  private readonly sightings = new Map<string, Sighting>();
  private readonly recounted = new Set<string>();
  private rounds: Round[] = [];
  private readonly settled: { requests: RequestSummary[]; cursor?: string } = { requests: [] };
  private cursor: number | null = null;
  private examiner: Examiner | undefined;
  private examined = 0;
  /** The calls that were in flight when a later one was examined, and so were taken to have written to the cache. */
  private readonly trusted = new Set<string>();
  /** Two queues, so that a trace does not wait for every body to be read. */
  private sighted: Promise<unknown> = Promise.resolve();
  private swept: Promise<unknown> = Promise.resolve();

  constructor(store: Records, id: string, breathe: Breathe) {
    this.store = store;
    this.breathe = breathe;
    this.id = id;
  }

  /** Every round, with what it held. This reads manifests and events, and a body only where its tools may explain a low count. */
  sight(): Promise<Round[]> {
    const done = this.sighted.then(() => this.readManifests());
    this.sighted = done.catch(() => undefined);
    return done;
  }

  /** The same, once `examinations` has caught up with them. */
  examine(): Promise<Round[]> {
    const done = this.swept.then(() => this.readBodies());
    this.swept = done.catch(() => undefined);
    return done;
  }

  /** The store answers without ever letting other work in, so that is done between pages. */
  private async eachPage<T>(
    read: (after: string | undefined) => Promise<Page<T>>,
    from: string | undefined,
    take: (page: Page<T>) => void,
  ): Promise<void> {
    for (let after: string | null | undefined = from; after !== null; ) {
      const page: Page<T> = await read(after);
      take(page);
      after = page.next;
      if (after !== null) await this.breathe();
    }
  }

  /** Pages in which every call has ended are read only once. */
  private async readRounds(): Promise<RequestSummary[]> {
    const { settled } = this;
    const open: RequestSummary[] = [];
    await this.eachPage(
      (after) => this.store.listRequests(this.id, { after }),
      settled.cursor,
      ({ items, next }) => {
        const isFinal = next !== null && open.length === 0 && items.every(({ status }) => status !== "saved");
        (isFinal ? settled.requests : open).push(...items);
        if (isFinal) settled.cursor = next;
      },
    );
    return settled.requests.concat(open).filter(({ purpose }) => purpose === "round");
  }

  private async readManifests(): Promise<Round[]> {
    const { store, id, sightings } = this;
    const { events } = this.history;
    const { cursor, conversations } = await store.changesSince(this.cursor);
    if (this.cursor !== null && !conversations.includes(id)) return this.rounds;
    // Requests are read first, so that every event which they name is there when the events are.
    const summaries = await this.readRounds();
    await this.eachPage(
      (after) => store.listEvents(id, { after }),
      String(events.length),
      (page) => events.push(...page.items),
    );

    while (this.history.fold(EVENTS_AT_ONCE)) await this.breathe();

    const reader = store.requestReader();
    const reconstructed = reconstructedSightings(events);
    const fresh = summaries.filter((summary) => !sightings.has(summary.id));
    let before = this.rounds.at(-1)?.sighting;
    for (let at = 0; at < fresh.length; at += MANIFESTS_AT_ONCE) {
      const batch = fresh.slice(at, at + MANIFESTS_AT_ONCE);
      const provenances = await reader.provenances(
        batch.flatMap((summary) => (summary.fidelity === "exact" ? [summary.id] : [])),
      );
      for (const summary of batch) {
        const provenance = provenances.get(summary.id);
        before = provenance ? sightingOf(provenance, events, before) : reconstructed(summary);
        sightings.set(summary.id, before);
      }
      await this.breathe();
    }
    for (const summary of summaries) if (summary.fidelity === "exact") await this.recount(reader, summary);
    this.rounds = summaries.flatMap((summary) => {
      const sighting = sightings.get(summary.id);
      return sighting ? [{ summary, sighting }] : [];
    });
    this.cursor = cursor;
    return this.rounds;
  }

  private async recount(reader: RequestReading, summary: RequestSummary): Promise<void> {
    const sighting = this.sightings.get(summary.id);
    if (!sighting || this.recounted.has(summary.id) || shortfallOf(summary, sighting) === null) return;
    // A count that is short even without the tools needs no second look.
    const rest = { ...sighting, certainTokens: sighting.certainTokens - sighting.toolTokens };
    const saved = shortfallOf(summary, rest) === null ? await reader.saved(summary.id) : null;
    const view = saved && viewOf(saved);
    if (view) this.sightings.set(summary.id, withoutDeferredTools(sighting, view));
    this.recounted.add(summary.id);
  }

  private async readBodies(): Promise<Round[]> {
    const rounds = await this.sight();
    const summaries = rounds.map(({ summary }) => summary);
    const failed = new Set(summaries.flatMap(({ id, status }) => (status === "failed" ? [id] : [])));
    if ([...this.trusted].some((id) => failed.has(id))) {
      [this.examiner, this.examined, this.transcriptFindings] = [undefined, 0, []];
      this.trusted.clear();
    }
    const [first] = summaries;
    if (!first || this.examined >= summaries.length) return rounds;
    for (const { id, status } of summaries.slice(0, -1)) if (status === "saved") this.trusted.add(id);
    const { events } = this.history;
    const reader = this.store.requestReader();
    const isReconstructed = ({ fidelity }: RequestSummary): boolean => fidelity === "reconstructed";
    this.examiner ??= new Examiner(isReconstructed(first) ? [] : await viewsBefore(reader, first.id));
    const reconstructed = summaries.slice(this.examined).filter(isReconstructed);
    this.transcriptFindings = this.transcriptFindings.concat(this.examiner.examineTranscript(reconstructed, events));

    for (const summary of summaries.slice(this.examined)) {
      const saved = isReconstructed(summary) ? null : await reader.saved(summary.id);
      const view = saved && viewOf(saved);
      if (view)
        this.examinations.set(
          summary.id,
          this.examiner.examine(view, events, (id) => failed.has(id)),
        );
      this.examined++;
      if (view) await this.breathe();
    }
    return rounds;
  }
}
