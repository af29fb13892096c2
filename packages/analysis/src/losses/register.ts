import type { Round } from "../trace/holders.ts";
import type { Attached } from "../workspace/attached.ts";
import type { Candidate } from "./candidates.ts";
import type { ContextDrop, DropCause, Loss } from "./shapes.ts";
import { isSamePath } from "./spellings.ts";
import type { Lost } from "./verdict.ts";

/** A long prompt or a rule file gives this many of its sentences to one drop. The rest are only counted. */
const MOST_OF_ONE_TEXT = 8;
/** One listing may hold a hundred paths that are all used later, and a few of them tell the story. */
const MOST_VALUES_OF_ONE_RESULT = 3;

/** A drop as it is being filled. Its losses go on changing while later events show how they mattered. */
export interface OpenDrop {
  round: Round;
  cause: DropCause;
  compaction: number | null;
  /** By why they are in doubt. Those under null are certain. */
  found: Map<string | null, Loss[]>;
  unrecorded: string[];
  attached: Attached | null;
}

function withinProject(loss: Loss, project: string | undefined): Loss {
  if (
    loss.kind !== "value" ||
    !project ||
    !loss.text.startsWith(project) ||
    !/^[/\\]./.test(loss.text.slice(project.length))
  )
    return { ...loss };
  const text = loss.text.slice(project.length + 1);
  return { ...loss, text, gone: loss.gone.map(() => ({ start: 0, end: text.length })) };
}

function mostTelling(found: readonly Loss[], project: string | undefined): Loss[] {
  const counts = new Map<string, number>();
  return found
    .toSorted((a, b) => b.weight - a.weight || a.event - b.event)
    .filter(({ kind, event, source }) => {
      if (kind === "file" || kind === "value") return true;
      const text = `${event} ${source}`;
      counts.set(text, (counts.get(text) ?? 0) + 1);
      return (counts.get(text) ?? 0) <= MOST_OF_ONE_TEXT;
    })
    .map((loss) => withinProject(loss, project));
}

/** The drops of a conversation, with what has been found lost in each. */
export class Register {
  readonly drops: OpenDrop[] = [];
  /** The latest loss of each text. */
  private readonly latest = new Map<string, Loss>();

  open(drop: Omit<OpenDrop, "found">): OpenDrop {
    const opened = { ...drop, found: new Map() };
    this.drops.push(opened);
    return opened;
  }

  add({ loss, candidate }: Lost, drop: OpenDrop, doubt: string | null): void {
    if (!drop.found.get(doubt)?.push(loss)) drop.found.set(doubt, [loss]);
    // What the provider may have cleared is still in the bytes. No replay puts it back, and it can yet be lost from them.
    if (drop.cause === "provider") loss.restorable = false;
    else this.latest.set(`${candidate.kind} ${candidate.text}`, loss);
  }

  /** A sentence that was said twice is lost once, unless it has come back since. */
  isStillLost({ kind, text }: Candidate): boolean {
    const loss = this.latest.get(`${kind} ${text}`);
    return loss !== undefined && !loss.back?.whole;
  }

  /** Whether a value would add anything to a drop that lists no more than `most` of them. */
  hasRoomFor({ text, event }: Candidate, drop: OpenDrop, most: number): boolean {
    const listed = [...drop.found.values()].flat();
    const values = listed.filter(({ kind }) => kind === "value");
    return (
      values.length < most &&
      values.filter((value) => value.event === event.seq).length < MOST_VALUES_OF_ONE_RESULT &&
      !listed.some((loss) => (loss.kind === "file" || loss.kind === "value") && isSamePath(loss.text, text))
    );
  }

  /** The drops that are worth telling. A compaction is, even if it lost nothing. Paths in `project` are given relative to it. */
  finished(project: string | undefined): ContextDrop[] {
    return this.drops.flatMap(({ round, cause, compaction, found, unrecorded }) => {
      if (found.size === 0 && cause !== "compaction") return [];
      const certain = found.get(null) ?? [];
      const losses = mostTelling(certain, project);
      const more = certain.length - losses.length;
      const unknown = [...found].flatMap(([reason, items]) =>
        reason === null ? [] : [{ reason, items: mostTelling(items, project) }],
      );
      return [{ request: round.summary.id, cause, compaction, losses, more, unknown, unrecorded }];
    });
  }
}
