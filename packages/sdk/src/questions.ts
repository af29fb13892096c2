import { ListChoice, SoughtText } from "@context-lab/analysis";
import { z } from "zod";

const NAME_CHARS = 500;
const Name = z.string().max(NAME_CHARS);
const HOW_NAMED = 'An id from list or search, the start of one, or "latest", the top-level one that was active last';

const conversation = Name.default("latest").describe(HOW_NAMED);
const request = z.union([z.int(), Name]).optional();
const cursor = Name.optional().describe("From the end of an answer, to get its next page. Repeat the other arguments");

/**
 * The arguments of what a coding agent may ask. None names a file. An unknown one is an error, since an answer that ignored
 * it would seem to be about it.
 */
export const QUESTIONS = {
  list: z.strictObject({ ...ListChoice.pick({ agent: true, project: true, since: true }).shape, cursor }),
  search: z.strictObject({
    text: SoughtText.describe("A word or an exact phrase, in any case. It is no pattern, and no list of keywords"),
    conversation: Name.optional().describe(`Only this one and its sub-agents. ${HOW_NAMED}. The default is all`),
    cursor,
  }),
  show: z.strictObject({
    conversation,
    request: request.describe('A request\'s number from 1, its id, or "latest": give its files and contents instead'),
    event: z
      .int()
      .min(1)
      .optional()
      .describe("An event's number, from a loss or a search: give its whole text instead"),
    cursor,
  }),
  trace: z.strictObject({
    text: SoughtText.describe("A short exact phrase, such as a name, a number or a path"),
    conversation,
    request: request.describe("The request to answer for, by its number from 1 or its id. The default is the last"),
    cursor,
  }),
  check: z.strictObject({
    conversation,
    text: SoughtText.optional().describe("Fail unless some request holds this text, and every later one does"),
    never: SoughtText.optional().describe("Fail if any call holds this text, also one of a sub-agent"),
    maxTokens: z.int().min(1).optional().describe("Fail if any request is larger"),
    maxCost: z.number().min(0).optional().describe("Fail if it cost more US dollars"),
    cursor,
  }),
  compare: z.strictObject({
    conversation: Name.describe(`The first run. ${HOW_NAMED}`),
    with: Name.default("latest").describe("The second run, named in the same way"),
    text: SoughtText.optional().describe("Also trace this text in both"),
    all: z.boolean().optional().describe("As --all: list every difference whole, over more pages"),
    cursor,
  }),
};

export type Questions = { [Tool in keyof typeof QUESTIONS]: z.output<(typeof QUESTIONS)[Tool]> };
