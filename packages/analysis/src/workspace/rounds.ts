import { type Event, type EventOf, inRange, textOf } from "@context-lab/core";
import { eventOfKey } from "../trace/coverage.ts";
import type { Round } from "../trace/holders.ts";
import { asHeld } from "./holding.ts";
import type { RoundRef } from "./shapes.ts";
import type { Copy } from "./touches.ts";

/** The first round that came after an event. */
export function roundAfter(rounds: readonly Round[], seq: number): RoundRef | undefined {
  let low = 0;
  let high = rounds.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((rounds[middle]?.summary.upTo ?? 0) < seq) low = middle + 1;
    else high = middle;
  }
  const round = rounds[low];
  return round && { id: round.summary.id, number: low + 1 };
}

/** For each file, the last of some rounds that held any of its copies. It reads no request, but only what each is known to hold. */
export function lastHolders(
  rounds: readonly Round[],
  files: ReadonlyMap<string, readonly Copy[]>,
  landmarks: readonly Event[],
): Map<string, RoundRef> {
  const revisions = new Map<number, EventOf<"message.revised">[]>();
  for (const event of landmarks)
    if (event.type === "message.revised") revisions.set(event.of, [...(revisions.get(event.of) ?? []), event]);
  // A message is sent as it came, or as one of its revisions. These are the forms of each that have some of a file.
  const forms = new Map<number, { path: string; message: number }[]>();
  for (const [path, copies] of files) {
    for (const copy of copies) {
      const message = copy.event.seq;
      const kept = (revisions.get(message) ?? []).filter(({ parts }) => asHeld(copy, textOf(parts)));
      for (const form of new Set([
        copy.at === message || copy.source === "write" ? message : copy.at,
        ...kept.map(({ seq }) => seq),
      ]))
        forms.set(form, [...(forms.get(form) ?? []), { path, message }]);
    }
  }

  const found = new Map<string, RoundRef>();
  const firstForm = [...forms.keys()].reduce((least, form) => Math.min(least, form), Infinity);
  let landmark = landmarks.length;
  let isLikeNext = false;
  for (let at = rounds.length - 1; at >= 0 && found.size < files.size; at--) {
    const round = rounds[at];
    if (!round || round.summary.upTo < firstForm) break;
    const { id, upTo } = round.summary;
    const { keys, missing } = round.coverage;
    for (; (landmarks[landmark - 1]?.seq ?? 0) > upTo; landmark--) isLikeNext = false;
    // Between two amendments, a reconstructed round holds nothing that the next one lacks.
    if (!keys && isLikeNext) continue;
    isLikeNext = !keys;
    for (const form of keys ? keys.map(eventOfKey) : forms.keys()) {
      for (const { path, message } of forms.get(form) ?? []) {
        if (found.has(path)) continue;
        const inForce = (): number => revisions.get(message)?.findLast(({ seq }) => seq <= upTo)?.seq ?? message;
        if (keys || (form <= upTo && inForce() === form && !missing.some((range) => inRange(range, message))))
          found.set(path, { id, number: at + 1 });
      }
    }
  }
  return found;
}
