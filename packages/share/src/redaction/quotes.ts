import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { type Conversation, LIMITS, plural, UserError } from "@context-lab/core";
import type { LabParts } from "@context-lab/lab";
import { Finder, type Found } from "./finder.ts";
import { editLayers } from "./layers.ts";
import { ownKeys } from "./plan.ts";
import { editRecord } from "./records.ts";
import { redactor } from "./replacer.ts";

const EVENTS_AT_ONCE = 200;

/** A conversation of which a text quotes, and the last event that has to be searched for it. */
export interface Quoted {
  conversation: Conversation;
  upTo: number;
}

/**
 * Masks the secrets in texts that quote from the store. A quotation may begin in the middle of a key, or lack the name that
 * shows a value to be a password, so the secrets are sought in the conversations themselves. Each event is searched once.
 */
export class QuoteMasker {
  private readonly parts: LabParts;
  private readonly searched = new Map<string, { upTo: number; found: Found[] }>();

  constructor(parts: LabParts) {
    this.parts = parts;
    // An import can bring a deleted id back with other text.
    parts.store.onDelete(() => this.searched.clear());
  }

  async mask(text: string, quoted: readonly Quoted[]): Promise<string> {
    const finder = new Finder(ownKeys(this.parts), []);
    editLayers(text, finder);
    const found = finder.found();
    for (const each of quoted) found.push(...(await this.secretsOf(each)));
    const distinct = new Map(found.map((secret) => [JSON.stringify([secret.value, secret.leads]), secret]));
    return distinct.size === 0 ? text : editLayers(text, redactor([...distinct.values()]));
  }

  private async secretsOf({ conversation, upTo }: Quoted): Promise<Found[]> {
    const { id } = conversation;
    const before = this.searched.get(id) ?? { upTo: 0, found: [] };
    const last = Math.min(upTo, conversation.events);
    if (before.upTo >= last) return before.found;
    const finder = new Finder(ownKeys(this.parts), []);
    for (let from = before.upTo + 1; from <= last; from += EVENTS_AT_ONCE) {
      const to = Math.min(from + EVENTS_AT_ONCE - 1, last);
      const events = (await this.parts.store.eventsInRanges([{ conversation: id, from, to }])).get(id);
      try {
        editRecord(events, finder, (oid) => oid, new Map());
      } catch (error) {
        if (!(error instanceof UserError && error.code === "too-large")) throw error;
        throw new UserError(
          "too-large",
          `${id} holds more than ${plural(LIMITS.redactions, "secret")}, which are too many to mask, so it is not quoted.`,
        );
      }
      await yieldToEventLoop();
    }
    const found = [...before.found, ...finder.found()];
    this.searched.set(id, { upTo: last, found });
    return found;
  }
}
