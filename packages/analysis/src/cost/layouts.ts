import type { Block, Format, ManifestBlock, Range, RequestSummary } from "@context-lab/core";
import { type Change, type Counting, FRONT, RoundChanges } from "../contents/round-changes.ts";
import type { Diagnosis } from "../conversation/diagnosis.ts";
import type { RequestReading } from "../conversation/inspector.ts";
import type { Sized } from "./ledger.ts";

const MANIFESTS_AT_ONCE = 50;
const RECONSTRUCTED_AT_ONCE = 500;

/** One block through all the requests that held it, whatever its agent made of its text. It is described by its largest form. */
export interface CarriedBlock {
  traced: ManifestBlock;
  /** The block itself, or its place in the latest saved request that has that form. */
  content: { block: Block } | { request: string; index: number };
}

export type Laid = Sized<CarriedBlock>;

/** A round's blocks in the order of its prefix: so many of the round before, and then the added ones. */
export interface Layout {
  request: string;
  kept: number;
  added: Laid[];
}

/** A call that stands for its silent message lists that message first. */
export function eventBehind({ kind, source, events }: ManifestBlock): number | undefined {
  return source ? undefined : events.at(kind === "tool-call" ? -1 : 0);
}

/** A cache reads the tools before the instructions. */
function inPrefixOrder<T extends Pick<CarriedBlock, "traced">>(blocks: readonly T[]): T[] {
  const isTool = ({ traced }: T): boolean => traced.part === "front" && traced.kind === "tool-definition";
  return [...blocks.filter(isTool), ...blocks.filter((block) => !isTool(block))];
}

/** The steps and messages that are in force in the reconstructed rounds of one format. */
class UnitsInForce {
  readonly changes: RoundChanges;
  readonly blocks: Laid[] = [];
  private readonly units: { lastSeq: number; blocks: Laid[] }[] = [];
  /** Each unit that is in force, with the place of its first block. */
  private readonly starts: { unit: number; at: number }[] = [];
  private laid: { to: number; dropped: Range[] } = { to: 0, dropped: [] };

  constructor(format: Format) {
    this.changes = new RoundChanges(format);
  }

  /** Lays the blocks again from the first unit that has changed, and says how many stand before it. */
  apply({ round, rendered, dropped }: Change, blocksOf: (unit: Change["rendered"][number]) => Laid[]): number {
    const { starts, blocks } = this;
    for (const each of rendered) this.units[each.unit] = { lastSeq: each.lastSeq, blocks: blocksOf(each) };
    const changed = rendered.reduce((least, { unit }) => Math.min(least, unit), this.laid.to);
    const from = dropped === this.laid.dropped ? changed : 0;
    while ((starts.at(-1)?.unit ?? -1) >= from) blocks.length = starts.pop()?.at ?? 0;
    const kept = blocks.length;
    let next = dropped.findLastIndex(({ to }) => to < from) + 1;
    for (let unit = from; unit <= round.upTo; unit++) {
      const gap = dropped[next];
      const known = this.units[unit];
      if (gap && unit >= gap.from) {
        unit = gap.to;
        next++;
      } else if (known && !(gap && known.lastSeq >= gap.from)) {
        starts.push({ unit, at: blocks.length });
        for (const block of known.blocks) blocks.push(block);
      }
    }
    this.laid = { to: round.upTo + 1, dropped };
    return kept;
  }
}

/** How each round of a conversation differs from the one before. It holds no price and no usage, and grows by the new rounds. */
export class Layouts {
  readonly rounds: Layout[] = [];
  private readonly diagnosis: Diagnosis;
  private readonly known = new Map<string, CarriedBlock>();
  private readonly runs = new Map<Format, UnitsInForce>();
  /** The blocks of the latest round, and the run that gave them if it was reconstructed. */
  private readonly latest: Laid[] = [];
  private latestRun: UnitsInForce | undefined;

  constructor(diagnosis: Diagnosis) {
    this.diagnosis = diagnosis;
  }

  /** `rounds` begin with those that are laid out already. The diagnosis must have seen them all. */
  async catchUp(rounds: readonly RequestSummary[], reader: RequestReading, counting: Counting): Promise<void> {
    for (let first = rounds[this.rounds.length]; first; first = rounds[this.rounds.length]) {
      const { format, fidelity } = first;
      const isSaved = fidelity !== "reconstructed";
      const from = this.rounds.length;
      const batch = rounds.slice(from, from + (isSaved ? MANIFESTS_AT_ONCE : RECONSTRUCTED_AT_ONCE));
      const other = batch.findIndex((round) => round.fidelity !== fidelity || round.format !== format);
      const alike = other < 0 ? batch : batch.slice(0, other);
      await (isSaved ? this.addSaved(alike, reader) : this.addReconstructed(format, alike, counting));
      await this.diagnosis.yieldToEventLoop();
    }
  }

  private async addSaved(rounds: readonly RequestSummary[], reader: RequestReading): Promise<void> {
    const provenances = await reader.provenances(rounds.map(({ id }) => id));
    for (const { id: request } of rounds) {
      const listed = provenances.get(request)?.derivation.blocks ?? [];
      this.add(request, this.identify(listed.map((traced, index) => ({ traced, content: { request, index } }))), 0);
    }
    this.latestRun = undefined;
  }

  private async addReconstructed(format: Format, rounds: readonly RequestSummary[], counting: Counting): Promise<void> {
    const run = this.runs.get(format) ?? new UnitsInForce(format);
    this.runs.set(format, run);
    const { changes, counted } = await run.changes.add(rounds, await this.diagnosis.events.all(), counting);
    for (const change of changes) {
      const kept = run.apply(change, ({ unit, blocks }) =>
        this.identify(
          blocks.map((each): CarriedBlock => {
            const { block, events, source } = each;
            const part = unit === FRONT ? "front" : "history";
            return {
              traced: { part, kind: block.kind, events, source, tokens: counted.get(each) ?? 0 },
              content: { block },
            };
          }),
        ),
      );
      this.add(change.round.id, run.blocks, run === this.latestRun ? kept : 0);
      this.latestRun = run;
    }
  }

  /** Gives a block that an earlier request held the same object as it had there. */
  private identify(blocks: readonly CarriedBlock[]): Laid[] {
    const seen = new Map<string, number>();
    return inPrefixOrder(blocks).map((form) => {
      const { kind, piece, source, tokens } = form.traced;
      // The tools of one list, and a lab's instructions, have no event of their own. Their size tells them apart.
      const size = kind === "tool-definition" || source === "agent" ? tokens : "";
      const name = `${eventBehind(form.traced)} ${kind} ${piece} ${source} ${size}`;
      const copy = (seen.get(name) ?? 0) + 1;
      seen.set(name, copy);
      const key = `${name} ${copy}`;
      const block = this.known.get(key) ?? form;
      if (block === form) this.known.set(key, block);
      else if (tokens >= block.traced.tokens) Object.assign(block, form);
      return { block, tokens };
    });
  }

  /** So many leading `blocks` are known to be the `same` as in the round before. */
  private add(request: string, blocks: readonly Laid[], same: number): void {
    const { latest } = this;
    let kept = same;
    while (
      kept < blocks.length &&
      latest[kept]?.block === blocks[kept]?.block &&
      latest[kept]?.tokens === blocks[kept]?.tokens
    )
      kept++;
    const added = blocks.slice(kept);
    latest.length = kept;
    for (const block of added) latest.push(block);
    this.rounds.push({ request, kept, added });
  }
}
