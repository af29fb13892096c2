import type { Totals } from "@context-lab/analysis";
import type { Concerns } from "@context-lab/api";
import { type Conversation, messageOf } from "@context-lab/core";
import { useEffect, useRef, useState } from "react";
import { usePlatform } from "../platform.ts";
import { type SharedValue, sharedValue } from "../ui/shared-value.ts";
import type { DataSource } from "./source.ts";

// The list's rows come first, and alone. What takes longer to know of a row is read afterwards, a batch at a time, and
// again only once that row has changed.

/** A conversation that is being recorded changes several times a second. */
const READ_AGAIN_MS = 3000;

/** The conversation that a fact is about, and then any others on which it depends. */
export type Subject = readonly [Conversation, ...Conversation[]];

/** By id. `value` is null for a conversation that cannot be read. */
export type Known<T> = ReadonlyMap<string, { value: T | null; version: string; readAt: number }>;

interface RowFact<T> {
  known: SharedValue<Known<T>>;
  /** A batch ends at either size, so that rows which come into view do not wait long for their turn. */
  most: { rows: number; events: number };
  read(source: DataSource, ids: string[], signal: AbortSignal): Promise<{ items: (T | null)[] }>;
}

export const TOTALS: RowFact<Totals> = {
  known: sharedValue<Known<Totals>>(new Map()),
  most: { rows: 1000, events: 50_000 },
  read: (source, ids, signal) => source.call("totalsOfEach", { body: { ids }, signal }),
};
export const SIZES: RowFact<number[]> = {
  known: sharedValue<Known<number[]>>(new Map()),
  most: { rows: 50, events: 20_000 },
  read: (source, ids, signal) => source.call("sizesOfEach", { body: { ids }, signal }),
};
export const CONCERNS: RowFact<Concerns> = {
  known: sharedValue<Known<Concerns>>(new Map()),
  most: { rows: 20, events: 500 },
  read: (source, ids, signal) => source.call("concernsOfEach", { body: { ids }, signal }),
};

const serials = new WeakMap<Conversation, number>();
let lastSerial = 0;

/** The list keeps a row as the very same object until its conversation changes. */
function versionOf(subject: Subject): string {
  for (const row of subject) if (!serials.has(row)) serials.set(row, ++lastSerial);
  return subject.map((row) => serials.get(row)).join();
}

/** What is known stays on screen until it has been read again. */
export function outdate<T>({ known }: RowFact<T>): void {
  known.set(new Map([...known.get()].map(([id, { value }]) => [id, { value, version: "", readAt: 0 }])));
}

/** When a subject should be read: at once, soon, or never if what is known still holds. */
function dueAt<T>(known: Known<T>, subject: Subject): number {
  const had = known.get(subject[0].id);
  if (!had) return 0;
  return had.version === versionOf(subject) ? Number.POSITIVE_INFINITY : had.readAt + READ_AGAIN_MS;
}

function batchOf<T>({ most }: RowFact<T>, due: readonly Subject[]): Subject[] {
  const batch: Subject[] = [];
  let events = 0;
  for (const subject of due) {
    events += subject.reduce((sum, row) => sum + row.events, 0);
    if (batch.length > 0 && (batch.length >= most.rows || events > most.events)) break;
    batch.push(subject);
  }
  return batch;
}

export interface Reading {
  /** Why nothing more is read, until `retry`. */
  failure: string | undefined;
  retry(): void;
}

/** Keeps a fact known for the subjects `first`, and after them for `rest`. Leaving the page cancels the reading. */
export function useReading<T>(fact: RowFact<T>, first: readonly Subject[], rest: readonly Subject[] = []): Reading {
  const { source } = usePlatform();
  const known = fact.known.use();
  const [failure, setFailure] = useState<string>();
  const reading = useRef<AbortController>(null);
  useEffect(
    () => () => {
      reading.current?.abort();
      reading.current = null;
    },
    [],
  );
  useEffect(() => {
    if (reading.current || failure) return;
    const next = [...first, ...rest].reduce((at, each) => Math.min(at, dueAt(known, each)), Number.POSITIVE_INFINITY);
    if (next === Number.POSITIVE_INFINITY) return;
    const read = async (): Promise<void> => {
      const isDue = (subject: Subject): boolean => dueAt(known, subject) <= Math.max(next, Date.now());
      const batch = batchOf(fact, (first.some(isDue) ? first : rest).filter(isDue));
      const stop = new AbortController();
      reading.current = stop;
      try {
        const ids = batch.map(([{ id }]) => id);
        const { items } = await fact.read(source, ids, stop.signal);
        const fresh = new Map(fact.known.get());
        for (const [at, subject] of batch.entries())
          fresh.set(subject[0].id, { value: items[at] ?? null, version: versionOf(subject), readAt: Date.now() });
        reading.current = null;
        fact.known.set(fresh);
      } catch (error) {
        if (stop.signal.aborted) return;
        reading.current = null;
        setFailure(messageOf(error));
      }
    };
    const timer = setTimeout(read, Math.max(0, next - Date.now()));
    return () => clearTimeout(timer);
  }, [fact, source, known, failure, first, rest]);
  return { failure, retry: () => setFailure(undefined) };
}
