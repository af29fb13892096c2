import { endOfString, fromBytes, type RequestSummary, tryJson } from "@context-lab/core";
import { type BodyText, compactionIn, textsInBody } from "@context-lab/formats";
import { LRUCache } from "lru-cache";
import type { RequestReading } from "../conversation/inspector.ts";
import { type View, viewOf } from "../view.ts";
import { decodeEscapes, foldText } from "./fold-text.ts";
import { looseReadings } from "./loosen.ts";
import { type Match, type Query, type Searchable, searchable } from "./query.ts";

/** Where a text stands in a request's bytes. */
export interface BodyMatch extends Pick<BodyText, "path" | "use"> {
  match: Match;
}

/** A request to search. `ignoredBefore` is as in its coverage. */
export interface BodyToSearch {
  summary: Pick<RequestSummary, "id">;
  ignoredBefore: number | null;
}

const REQUESTS_AT_ONCE = 50;
const CHUNKS_AT_ONCE = 500;
const LOOSENED_CHARS = 8_000_000;
/** A longer run of base64 is an image or a document, which nobody looks for by its bytes. */
const MEDIA = /[\w+/=-]{20000,}/g;

/** A chunk is cut between strings, so each string of it can be decoded. Each gets lines of its own, as it has for the model. */
function chunkText(chunk: Uint8Array): Searchable {
  const json = fromBytes(chunk).replace(MEDIA, "");
  const pieces: string[] = [];
  let from = 0;
  for (let opening = json.indexOf('"'); opening >= 0; opening = json.indexOf('"', from)) {
    const end = endOfString(json, opening) + 1;
    const literal = json.slice(opening, end);
    pieces.push(
      json.slice(from, opening),
      literal.includes("\\") ? decodeEscapes(String(tryJson(literal))) : literal.slice(1, -1),
    );
    from = end;
  }
  const text = [...pieces, json.slice(from)].join("\n");
  return { text, folded: foldText(text) };
}

/** Whether a query is unlike the words that types and ids hold by chance, such as `user`, `function` or `42`. */
function isDistinctive({ folded }: Query): boolean {
  return folded.length >= 12 || (folded.length >= 6 && /[\d_]/.test(folded) && /\p{L}/u.test(folded));
}

function matchOf({ name, text, use }: BodyText, query: Query): Match | null {
  if (use === "label" && !isDistinctive(query)) return null;
  const inValue = query.matchIn(searchable(text));
  if (inValue || text.length > 200 || query.isIn(`${name}:`)) return inValue;
  return query.isIn(`${name}: ${text}`) ? "loose" : null;
}

function searchView({ summary, body, blocks }: View, query: Query): BodyMatch | null {
  const summaryBlock = blocks.findLast(({ block }) => typeof compactionIn(block)?.summary === "string");
  let found: BodyMatch | null = null;
  for (const text of textsInBody(summary.format, body)) {
    if (text.item !== null && text.item < (summaryBlock?.item ?? 0)) continue;
    const match = matchOf(text, query);
    if (match && text.use !== "account") return { path: text.path, use: text.use, match };
    if (match) found ??= { path: text.path, use: text.use, match };
  }
  // Someone who quotes a member's name is looking for the JSON itself.
  const isJson = !found && /"\s*:/.test(query.text) && !summaryBlock && query.isIn(JSON.stringify(body));
  return isJson ? { path: "its JSON", use: "label", match: "loose" } : found;
}

/**
 * Searches the bytes of requests, which hold more than their blocks show. Requests repeat one another, so their chunks
 * are searched, each once, and a body is read only to learn where in it a chunk's match stands.
 */
export class BodySearch {
  private readonly yieldToEventLoop: () => Promise<unknown>;
  private readonly lists = new Map<string, number[]>();
  private readonly texts = new Map<number, Searchable>();
  /** The search for losses asks one request for many words in a row, and loosening its chunks is most of that work. */
  private readonly loosened = new LRUCache<number, string[]>({
    maxSize: LOOSENED_CHARS,
    sizeCalculation: (readings) => readings.reduce((sum, { length }) => sum + length, 1),
    memoMethod: (key) => looseReadings(this.texts.get(key)?.text ?? ""),
  });
  private readonly mentioned = new Map<string, Map<number, boolean>>();

  constructor(yieldToEventLoop: () => Promise<unknown>) {
    this.yieldToEventLoop = yieldToEventLoop;
  }

  private async load(reader: RequestReading, requests: readonly string[]): Promise<void> {
    const fresh = requests.filter((id) => !this.lists.has(id));
    for (let at = 0; at < fresh.length; at += REQUESTS_AT_ONCE) {
      const lists = await reader.chunkLists(fresh.slice(at, at + REQUESTS_AT_ONCE));
      const keys = [...new Set([...lists.values()].flat())].filter((key) => !this.texts.has(key));
      for (let from = 0; from < keys.length; from += CHUNKS_AT_ONCE) {
        for (const [key, chunk] of await reader.chunksOf(keys.slice(from, from + CHUNKS_AT_ONCE)))
          this.texts.set(key, chunkText(chunk));
        await this.yieldToEventLoop();
      }
      for (const [id, list] of lists) this.lists.set(id, list);
    }
  }

  /** Whether a request's bytes have any of these member names, which are in lower case. */
  async mentions(reader: RequestReading, id: string, names: readonly string[]): Promise<boolean> {
    await this.load(reader, [id]);
    const key = names.join();
    const known = this.mentioned.get(key) ?? new Map<number, boolean>();
    this.mentioned.set(key, known);
    return (this.lists.get(id) ?? []).some((chunk) => {
      const has = known.get(chunk) ?? names.some((name) => this.texts.get(chunk)?.folded.includes(name));
      known.set(chunk, has);
      return has;
    });
  }

  /** Gives a function that lists the chunks of a request in which the query may stand. */
  private async candidates(
    reader: RequestReading,
    requests: readonly string[],
    query: Query,
  ): Promise<(id: string) => number[]> {
    await this.load(reader, requests);
    const known = new Map<number, boolean>();
    const holds = (key: number): boolean => {
      const text = this.texts.get(key);
      const isIn =
        known.get(key) ?? (text !== undefined && query.matchIn(text, () => this.loosened.memo(key)) !== null);
      known.set(key, isIn);
      return isIn;
    };
    // Long requests list the same chunks again and again, and mostly none has the query. One pass over the chunks shows that.
    const listed = requests.reduce((sum, id) => sum + (this.lists.get(id)?.length ?? 0), 0);
    if (listed > 2 * this.texts.size && ![...this.texts.keys()].some(holds)) return () => [];
    return (id) => (this.lists.get(id) ?? []).filter(holds);
  }

  /** The requests whose bytes hold the query. The path is sure for `first`; others that share its chunks are given the same. */
  async search(
    reader: RequestReading,
    requests: readonly BodyToSearch[],
    query: Query,
    first?: string,
  ): Promise<Map<string, BodyMatch>> {
    const ids = requests.map(({ summary }) => summary.id);
    const candidatesOf = await this.candidates(reader, ids, query);
    const found = new Map<string, BodyMatch>();
    const cleared = new Set<string>();
    const confirmed = new Map<string, BodyMatch>();
    // The latest request has the most chunks in common with the others.
    const ordered = requests
      .toReversed()
      .sort((a, b) => Number(b.summary.id === first) - Number(a.summary.id === first));
    for (const { summary, ignoredBefore } of ordered) {
      const chunks = candidatesOf(summary.id)
        .map((key) => `${ignoredBefore} ${key}`)
        .filter((chunk) => !cleared.has(chunk));
      if (chunks.length === 0) continue;
      const match = confirmed.get(chunks.join()) ?? (await this.read(reader, summary.id, query));
      if (match) {
        confirmed.set(chunks.join(), match);
        found.set(summary.id, match);
      } else for (const chunk of chunks) cleared.add(chunk);
    }
    return found;
  }

  /** The requests that have the query anywhere in their bytes, whether or not that part is meant for the model. */
  async anywhere(reader: RequestReading, requests: readonly string[], query: Query): Promise<Set<string>> {
    const candidatesOf = await this.candidates(reader, requests, query);
    const known = new Map<string, boolean>();
    const found = new Set<string>();
    for (const id of requests) {
      const chunks = candidatesOf(id).join();
      if (chunks === "") continue;
      const isIn = isDistinctive(query) || (known.get(chunks) ?? (await this.isInAnyText(reader, id, query)));
      known.set(chunks, isIn);
      if (isIn) found.add(id);
    }
    return found;
  }

  /** A chunk has matched. In a body that cannot be read, nothing can show that it did so by chance. */
  private async isInAnyText(reader: RequestReading, id: string, query: Query): Promise<boolean> {
    await this.yieldToEventLoop();
    const saved = await reader.saved(id);
    const view = saved && viewOf(saved);
    return !view || [...textsInBody(view.summary.format, view.body)].some((text) => matchOf(text, query) !== null);
  }

  private async read(reader: RequestReading, id: string, query: Query): Promise<BodyMatch | null> {
    await this.yieldToEventLoop();
    const saved = await reader.saved(id);
    const view = saved && viewOf(saved);
    return view && searchView(view, query);
  }
}
