import type { Event, EventOf } from "@context-lab/core";
import type { EventAt } from "../conversation/loaded-events.ts";
import type { Candidate } from "./candidates.ts";
import type { OpenDrop } from "./register.ts";
import { valueCandidate, valuesOf } from "./results.ts";
import { baseName, isSamePath } from "./spellings.ts";
import { type ExactWord, valuesUsedBy } from "./words.ts";

interface DepartedValue {
  value: ExactWord;
  /** A result, or the uncut output of one. */
  event: Event;
  drop: OpenDrop;
}

/** Files of one name in several folders are told apart, up to this many. */
const MOST_NAMESAKES = 20;

function keyOf({ kind, text }: ExactWord): string {
  return kind === "path" ? baseName(text) : text;
}

/** The values of results that have left the requests. Nearly none of them matters, so one is judged only when a call uses it. */
export class UsedValues {
  private readonly byKey = new Map<string, DepartedValue[]>();
  private readonly eventAt: EventAt;

  constructor(eventAt: EventAt) {
    this.eventAt = eventAt;
  }

  noteDeparture(event: Event, drop: OpenDrop): void {
    for (const value of valuesOf(event, this.eventAt)) {
      const key = keyOf(value);
      const others = (this.byKey.get(key) ?? []).filter((each) => each.value.text !== value.text);
      this.byKey.set(key, [...others.slice(1 - MOST_NAMESAKES), { value, event, drop }]);
    }
  }

  /** The departed values that a call uses, each with the drop at which it last left. A departure is given only once. */
  usedBy(call: EventOf<"tool.call">): { candidate: Candidate; drop: OpenDrop }[] {
    if (this.byKey.size === 0) return [];
    return valuesUsedBy(call).flatMap((used) => {
      const key = keyOf(used);
      const namesakes = this.byKey.get(key) ?? [];
      const same = namesakes.filter(({ value }) => used.kind !== "path" || isSamePath(value.text, used.text));
      const others = namesakes.filter((each) => !same.includes(each));
      if (others.length > 0) this.byKey.set(key, others);
      else this.byKey.delete(key);
      return same
        .slice(-1)
        .map(({ value, event, drop }) => ({ candidate: valueCandidate(event, value, this.eventAt), drop }));
    });
  }
}
