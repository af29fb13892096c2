import type { RequestReading } from "../conversation/inspector.ts";
import type { BodySearch } from "../trace/body-search.ts";
import type { Round } from "../trace/holders.ts";
import { looseReadings } from "../trace/loosen.ts";
import type { Passage } from "../trace/passages.ts";
import { Query, type Searchable, searchable } from "../trace/query.ts";
import { type Holdings, type Unit, unitOf } from "./held.ts";

/** The place of a text that a request holds in no event, such as the live view or a member of the body. */
export const OUTSIDE: Unit = -1;

/** A text that a request holds. Without `about`, it comes from no event. */
export type HeldText = Searchable & Partial<Pick<Passage, "about" | "event" | "isReasoning">> & { isSummary?: boolean };

/** Something to look for in a request. */
export interface Probe {
  /** Equal for probes that find the same. */
  key: string;
  /** How it was written, which is what a trace would be asked for. */
  text: string;
  isIn(held: HeldText): boolean;
  /** It is one of several lines of a file, and is looked for only as it stands. The one that a loss names is traced in full. */
  isSample?: boolean;
}

export interface RequestTextSources {
  holdings: Holdings;
  /** Null where the bytes are not to be believed, since the provider has taken something out of them. */
  bytes: { bodies: BodySearch; reader: RequestReading } | null;
}

export function isSummary(held: HeldText): boolean {
  if (held.isSummary || held.about?.type === "history.compacted") return true;
  return held.about?.type === "model.message" && held.about.parts.some(({ type }) => type === "opaque");
}

const loosened = new WeakMap<HeldText, string[]>();

function matches(query: Query, held: HeldText): boolean {
  const readingsOf = (text: string): string[] => {
    const readings = loosened.get(held) ?? looseReadings(text);
    loosened.set(held, readings);
    return readings;
  };
  return query.matchIn(held, readingsOf) !== null;
}

/** All the text of one request, to be asked what it holds. It looks wherever a trace does. */
export class RequestText {
  readonly round: Round;
  /** The latest first, since that one stays longest in a sliding window. */
  readonly texts: HeldText[];
  private readonly bytes: RequestTextSources["bytes"];
  private readonly places = new Map<string, Unit | null>();
  private readonly traced = new Map<string, boolean>();

  constructor(round: Round, units: Iterable<Unit>, { holdings, bytes }: RequestTextSources) {
    this.round = round;
    this.bytes = round.summary.fidelity === "reconstructed" ? null : bytes;
    const others = round.coverage.otherTexts.map(({ source, text }) => ({
      ...searchable(text),
      isSummary: source === "the summary",
    }));
    this.texts = [...others, ...[...units].flatMap((unit) => holdings.passages(unit))].reverse();
  }

  /** Where the request holds it, or null. */
  async placeOf(probe: Probe): Promise<Unit | null> {
    let place = this.places.get(probe.key);
    if (place === undefined) {
      place = await this.find(probe);
      this.places.set(probe.key, place);
    }
    return place;
  }

  /** Whether a trace of this text would find it in the request, even inside another word. */
  async isTraced(text: string): Promise<boolean> {
    let isFound = this.traced.get(text);
    if (isFound === undefined) {
      const query = new Query(text);
      isFound = this.texts.some((held) => matches(query, held)) || (await this.isInBytes(query));
      this.traced.set(text, isFound);
    }
    return isFound;
  }

  private async find(probe: Probe): Promise<Unit | null> {
    let holder = this.texts.find((held) => probe.isIn(held));
    if (!holder) {
      if (probe.isSample) return null;
      // The probe has judged the plain text. What is left is a match through markup or escapes, or outside the blocks.
      const query = new Query(probe.text);
      if (this.texts.some(({ folded }) => folded.includes(query.folded))) return null;
      holder = this.texts.find((held) => matches(query, held));
      const isFound = holder !== undefined || (await this.isInBytes(query));
      this.traced.set(probe.text, isFound);
      if (!isFound) return null;
    }
    return holder?.event ? unitOf(holder.event.seq, holder.isReasoning) : OUTSIDE;
  }

  private async isInBytes(query: Query): Promise<boolean> {
    if (!this.bytes) return false;
    const { summary, coverage } = this.round;
    const request = { summary, ignoredBefore: coverage.ignoredBefore };
    return (await this.bytes.bodies.search(this.bytes.reader, [request], query)).size > 0;
  }
}
