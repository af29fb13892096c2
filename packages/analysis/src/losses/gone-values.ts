import type { Event } from "@context-lab/core";
import { baseName, isSamePath } from "./spellings.ts";
import type { ExactWord } from "./words.ts";

/** A value of a result that has left the requests. `drop` is the place where it left. */
export interface GoneValue<Drop> {
  value: ExactWord;
  result: Event;
  drop: Drop;
}

/** Files of one name in several folders are told apart, up to this many. */
const MOST_NAMESAKES = 20;

function keyOf({ kind, text }: ExactWord): string {
  return kind === "path" ? baseName(text) : text;
}

/** The values of results that have left. Nearly none of them matters, so one is judged only when a call uses it. */
export class GoneValues<Drop> {
  private readonly byKey = new Map<string, GoneValue<Drop>[]>();

  get isEmpty(): boolean {
    return this.byKey.size === 0;
  }

  add(gone: GoneValue<Drop>): void {
    const key = keyOf(gone.value);
    const others = (this.byKey.get(key) ?? []).filter(({ value }) => value.text !== gone.value.text);
    this.byKey.set(key, [...others.slice(1 - MOST_NAMESAKES), gone]);
  }

  /** The latest departure of a value, which is given only once. */
  take(used: ExactWord): GoneValue<Drop> | undefined {
    const key = keyOf(used);
    const namesakes = this.byKey.get(key) ?? [];
    const same = namesakes.filter(({ value }) => used.kind !== "path" || isSamePath(value.text, used.text));
    if (same.length === namesakes.length) this.byKey.delete(key);
    else
      this.byKey.set(
        key,
        namesakes.filter((each) => !same.includes(each)),
      );
    return same.at(-1);
  }
}
