import { type ContextDrop, type DropCause, type Loss, lossesOf } from "@context-lab/analysis";

/** One compaction, or all the drops of one other cause between two compactions. */
export interface LossGroup {
  /** Its first request, which stays the same as it grows. */
  key: string;
  cause: DropCause;
  drops: ContextDrop[];
  losses: Loss[];
}

export type LossRow =
  | { type: "group"; group: LossGroup }
  | { type: "loss"; loss: Loss; isUnknown: boolean }
  | { type: "unknown"; reason: string }
  | { type: "fold"; key: string; hidden: number };

/** The losses that a group shows while it is folded. A group that stands alone hides no other, so it shows all. */
const SHOWN = 5;

/** The most telling group first, and of equals the latest. */
export function groupDrops(drops: readonly ContextDrop[]): LossGroup[] {
  const runs: Omit<LossGroup, "losses">[] = [];
  const sinceCompaction = new Map<DropCause, ContextDrop[]>();
  for (const drop of drops) {
    const { cause, request } = drop;
    if (cause === "compaction") sinceCompaction.clear();
    if (sinceCompaction.get(cause)?.push(drop)) continue;
    const run = [drop];
    runs.push({ key: `${cause} ${request}`, cause, drops: run });
    if (cause !== "compaction") sinceCompaction.set(cause, run);
  }
  const weightOf = ({ losses }: LossGroup): number => losses[0]?.weight ?? 0;
  return runs
    .map((run) => ({ ...run, losses: lossesOf(run.drops) }))
    .reverse()
    .sort((a, b) => weightOf(b) - weightOf(a));
}

function unknownsOf({ drops }: LossGroup): Map<string, Loss[]> {
  const byReason = new Map<string, Loss[]>();
  for (const { reason, items } of drops.flatMap(({ unknown }) => unknown)) {
    const known = byReason.get(reason) ?? [];
    known.push(...items);
    byReason.set(reason, known);
  }
  return byReason;
}

export function rowsOf(groups: readonly LossGroup[], opened: ReadonlySet<string>): LossRow[] {
  const folded = (key: string, losses: readonly Loss[], isUnknown: boolean): LossRow[] => {
    const rows = losses.map((loss): LossRow => ({ type: "loss", loss, isUnknown }));
    if (groups.length === 1 || rows.length <= SHOWN + 1) return rows;
    // The row that folds keeps its place, and with it the focus.
    const isOpen = opened.has(key);
    const fold: LossRow = { type: "fold", key, hidden: isOpen ? 0 : rows.length - SHOWN };
    return [...rows.slice(0, SHOWN), fold, ...(isOpen ? rows.slice(SHOWN) : [])];
  };
  return groups.flatMap((group): LossRow[] => [
    { type: "group", group },
    ...folded(group.key, group.losses, false),
    ...[...unknownsOf(group)].flatMap(([reason, items]): LossRow[] => [
      { type: "unknown", reason },
      ...folded(
        `${group.key} ${reason}`,
        items.toSorted((a, b) => b.weight - a.weight),
        true,
      ),
    ]),
  ]);
}
