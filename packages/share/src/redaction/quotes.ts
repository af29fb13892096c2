import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { membersOf, topFamilies } from "@context-lab/analysis";
import { allPages, type Conversation, LIMITS, plural, UserError } from "@context-lab/core";
import type { LabParts } from "@context-lab/lab";
import { Finder, type Found } from "./finder.ts";
import { editLayers } from "./layers.ts";
import { ownKeys } from "./plan.ts";
import { editRecord } from "./records.ts";
import { redactor } from "./replacer.ts";

const EVENTS_AT_ONCE = 200;
/** A title is made from the first prompt, which may follow instructions and injected texts. */
const TITLE_EVENTS = 50;

/** The ids of the conversations that a text quotes: anything of `texts`, and only the titles of `titles`. */
export interface Quoted {
  texts?: readonly string[];
  titles?: readonly string[];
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

  async mask(text: string, { texts = [], titles = [] }: Quoted): Promise<string> {
    // An error that says the store cannot be read quotes nothing, and must not need the store.
    const quotes = texts.length + titles.length > 0;
    const all = quotes ? await allPages((after) => this.parts.store.listConversations({ after })) : [];
    // A sub-agent may read a password from a file, and report only its value.
    const families = topFamilies(all).map(membersOf);
    const whole = families.filter((family) => family.some(({ id }) => texts.includes(id))).flat();
    const titled = all.filter(({ id }) => titles.includes(id));
    const found: Found[] = [];
    for (const conversation of whole) found.push(...(await this.secretsOf(conversation, conversation.events)));
    for (const conversation of titled) found.push(...(await this.secretsOf(conversation, TITLE_EVENTS)));
    // A title can be changed, and the text may quote a request's body, so neither need be in an event.
    const finder = new Finder(ownKeys(this.parts), []);
    for (const each of [text, ...[...whole, ...titled].map(({ title }) => title)]) editLayers(each, finder);
    found.push(...finder.found());
    const distinct = new Map(found.map((secret) => [JSON.stringify([secret.value, secret.leads]), secret]));
    return distinct.size === 0 ? text : editLayers(text, redactor([...distinct.values()]));
  }

  private async secretsOf(conversation: Conversation, upTo: number): Promise<Found[]> {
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
