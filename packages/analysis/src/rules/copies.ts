import type { Event } from "@context-lab/core";
import type { Diagnosis } from "../conversation/diagnosis.ts";
import { isSamePath } from "../losses/spellings.ts";
import { Holders, type Round } from "../trace/holders.ts";
import type { Hit, Passage } from "../trace/passages.ts";
import { type Query, searchable } from "../trace/query.ts";
import { markedRuleFiles } from "./rule-files.ts";
import { linesOf, type VariantFinder } from "./variants.ts";

/** A text that has rules of the file, as they are or in another form. */
interface Copy {
  variants: Map<number, string>;
  /** Equal for copies that have the same of the file. It is null for a copy that is no whole version of it. */
  version: string | null;
  /** For a rule file that its agent marks as one. */
  marked?: { name: string; lines: string } | undefined;
}

/** What one request holds besides the rules themselves. */
export interface OtherForms {
  variants: Map<number, string>;
  hasTwoVersions: boolean;
}

const INSTRUCTING: readonly Event["type"][] = ["system.message", "harness.message"];
/** A file may also be read or pasted. What the model writes, and a summary, only repeat a rule in their own words. */
const QUOTING: readonly Event["type"][] = ["tool.result", "user.message"];

function areTwoVersions(one: Copy, other: Copy): boolean {
  if (one.marked && other.marked && isSamePath(one.marked.name, other.marked.name))
    return one.marked.lines !== other.marked.lines;
  return one.version !== null && other.version !== null && one.version !== other.version;
}

/** Finds the copies of a rule file in conversations. Sub-agents mostly get the same texts, and each is read once. */
export class CopyFinder {
  private readonly queries: readonly Query[];
  private readonly finder: VariantFinder;
  private readonly known = new Map<string, Copy | null>();

  constructor(queries: readonly Query[], finder: VariantFinder) {
    this.queries = queries;
    this.finder = finder;
  }

  /** For each round. `hits` are those of each rule. */
  async otherForms(
    diagnosis: Diagnosis,
    rounds: readonly Round[],
    hits: readonly (readonly Hit[])[],
  ): Promise<OtherForms[]> {
    const places = await this.placesOfCopies(diagnosis, hits);
    const copiesAt = new Map<Hit, Copy[]>(
      places.map(({ passage, copies }) => [{ ...passage, match: "exact" }, copies]),
    );
    const holders = new Holders([...copiesAt.keys()], diagnosis.events.landmarks);
    const all = new Set(this.queries.keys());
    return rounds.map((round) => {
      const inEvents = [...holders.sentIn(round)].flatMap((hit) => copiesAt.get(hit) ?? []);
      const inOthers = round.coverage.otherTexts
        .filter(({ source }) => source !== "the summary")
        .flatMap(({ text }) => this.copyOf(text, all) ?? []);
      const copies = [...new Set([...inEvents, ...inOthers])];
      return {
        variants: new Map(copies.flatMap(({ variants }) => [...variants])),
        hasTwoVersions: copies.some((one, at) => copies.slice(at + 1).some((other) => areTwoVersions(one, other))),
      };
    });
  }

  private async placesOfCopies(
    { events, history }: Diagnosis,
    hits: readonly (readonly Hit[])[],
  ): Promise<{ passage: Passage; copies: Copy[] }[]> {
    const keyOf = ({ event, piece }: Passage): string => `${event.seq} ${piece}`;
    const heldAt = new Map<string, Set<number>>();
    for (const [rule, own] of hits.entries())
      for (const hit of own) heldAt.set(keyOf(hit), (heldAt.get(keyOf(hit)) ?? new Set()).add(rule));
    await events.all();
    return (await history.passages(() => true)).flatMap((passage) => {
      const { event, about, text } = passage;
      const instructs = INSTRUCTING.includes(about.type);
      if (event.type === "result.uncut" || !(instructs || QUOTING.includes(about.type))) return [];
      const held = heldAt.get(keyOf(passage)) ?? new Set<number>();
      const marked = markedRuleFiles(event, events.at).filter((file) => text.includes(file.text.trim()));
      const isQuoted = held.size > 0 && held.size * 3 >= this.queries.length;
      const copies =
        marked.length > 0
          ? marked.map((file) => this.copyOf(file.text, held, { name: file.name }))
          : [instructs || isQuoted ? this.copyOf(text, held, { mayBePart: about.type === "tool.result" }) : null];
      const found = copies.filter((copy) => copy !== null);
      return found.length > 0 ? [{ passage, copies: found }] : [];
    });
  }

  /** `mayHold` are the rules that can be in the text. */
  private copyOf(
    text: string,
    mayHold: ReadonlySet<number>,
    { name, mayBePart = false }: { name?: string; mayBePart?: boolean } = {},
  ): Copy | null {
    const key = `${name} ${mayBePart} ${text}`;
    const known = this.known.get(key);
    if (known !== undefined) return known;
    const searched = searchable(text);
    const held = new Set([...mayHold].filter((rule) => this.queries[rule]?.matchIn(searched)));
    const lines = linesOf(text);
    // Two rule files may well share a rule or a command, which does not make one a version of the other.
    const isVersion = held.size > 0 && held.size * 3 >= Math.min(this.queries.length, lines.length);
    const variants = this.finder.find(lines, held, isVersion);
    const covered = new Set([...held, ...variants.keys()]).size;
    const isWhole = !mayBePart && covered > 1 && covered * 2 > this.queries.length;
    const version = isWhole ? [...held].sort((a, b) => a - b).join() : null;
    const marked = name === undefined ? undefined : { name, lines: lines.join("\n") };
    const copy = covered > 0 ? { variants, version, marked } : null;
    this.known.set(key, copy);
    return copy;
  }
}
