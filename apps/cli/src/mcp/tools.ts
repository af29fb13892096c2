import { parseInput, UserError } from "@context-lab/core";
import {
  type ContextLab,
  check,
  compare,
  ListInput,
  listTop,
  type Questions,
  type Quoted,
  resolveConversation,
  search,
  showConversation,
  showEvent,
  showRequest,
  traceAt,
} from "@context-lab/sdk";
import { nextSteps } from "../next-steps.ts";
import { checkLines } from "../text/check.ts";
import { comparisonLines } from "../text/comparison.ts";
import { conversationLines, eventLines } from "../text/conversation.ts";
import type { Line } from "../text/layout.ts";
import { listLines, searchLines } from "../text/list.ts";
import { requestLines } from "../text/request.ts";
import { traceLines } from "../text/trace.ts";

interface Answer {
  /** These may hold stored text, so they are masked and marked as data. */
  lines: readonly Line[];
  quoted: Quoted;
  /** The cursor of the items that follow. */
  next?: string | null;
  /** What to ask next. It stands outside the data, so it must hold no stored text. */
  hint?: string;
}

interface Tool<Question> {
  title: string;
  description: string;
  answer(lab: ContextLab, question: Question, after: string | undefined): Promise<Answer>;
}

const PAGE_ITEMS = 10;
const DIFFERENCES = 5;
/** An answer is paged, so nothing needs to be left out of it. */
const ROOM = { width: Number.POSITIVE_INFINITY, most: Number.POSITIVE_INFINITY };

async function show(lab: ContextLab, { conversation, request, event }: Questions["show"]): Promise<Answer> {
  if (request !== undefined && event !== undefined)
    throw new UserError("invalid-input", "Give either request or event, and not both.");
  if (event !== undefined) {
    const report = await showEvent(lab, conversation, event);
    return { lines: eventLines(report), quoted: { texts: [report.conversation.id] } };
  }
  if (request !== undefined) {
    const report = await showRequest(lab, conversation, request);
    return { lines: requestLines(report, ROOM), quoted: { texts: [report.conversation.id] } };
  }
  const report = await showConversation(lab, conversation);
  return {
    lines: conversationLines(report, ROOM, Date.now()),
    quoted: { texts: [report.conversation.id] },
    ...(report.losses.length > 0 && { hint: "To read a lost thing in full, call show with its event." }),
  };
}

export const TOOLS: { [Name in keyof Questions]: Tool<Questions[Name]> } = {
  list: {
    title: "List conversations",
    description:
      "Lists the recorded conversations, the last active first, with their ids, titles and totals. Use it to find an " +
      "earlier session, or your own when `latest` turns out to be another agent's.",
    async answer(lab, { agent, project, since }, after) {
      const input = parseInput(ListInput, { agent, project, since, after, limit: PAGE_ITEMS }, "The cursor");
      const page = await listTop(lab, input);
      if (page.items.length === 0) return { lines: ["No conversation was found."], quoted: {} };
      const quoted = { titles: page.items.map(({ id }) => id) };
      return { lines: listLines(page, ROOM, Date.now()), quoted, next: page.next };
    },
  },
  search: {
    title: "Search conversations",
    description:
      "Finds a phrase in everything that was said, called or returned, including what a compaction has since removed. Use " +
      "it when you need a fact that you no longer see, such as a port, a path or a decision, before you guess or ask again.",
    async answer(lab, { text, conversation }, after) {
      const page = await search(lab, { text, conversation, after, limit: PAGE_ITEMS });
      if (page.items.length === 0)
        return { lines: ["No message, call or result holds it."], quoted: {}, hint: "Try fewer words." };
      return {
        lines: searchLines(page, ROOM),
        quoted: { texts: page.items.map((item) => item.conversation) },
        next: page.next,
        hint: "To read a match in full, call show with its conversation and event.",
      };
    },
  },
  show: {
    title: "Show a conversation",
    description:
      "Says what a conversation has lost to compactions (things that the user said, rules, files and values), with its " +
      "totals and findings. Use it after a compaction, or when you do not know what you have forgotten. With `event` it " +
      "gives that message or result whole. With `request` it lists the files and contents that the model had then.",
    answer: show,
  },
  trace: {
    title: "Trace a text",
    description:
      "Says where a text entered a conversation, which requests held it, and where and why it dropped out. Use it when " +
      "you know the words, and need to know whether the model had them at some point. Words that you have since repeated, " +
      "as in a search, count as sent again.",
    async answer(lab, { text, conversation: given, request: named }) {
      const conversation = await resolveConversation(lab.store, given);
      const { result, request } = await traceAt(lab, conversation, text, named);
      const lines = traceLines(result, { conversation, text, request }, await nextSteps(lab));
      return { lines, quoted: { texts: [conversation] } };
    },
  },
  check: {
    title: "Check a conversation",
    description:
      "Lists the faults in what a model was sent, such as broken tool calls, stale files and lost instructions, and tests " +
      "the assertions that you give. Use it to verify that an agent's run kept a fact or stayed within a budget. A check " +
      "that does not hold is an ordinary answer, and no error.",
    async answer(lab, { conversation, text, never, maxTokens, maxCost }) {
      const result = await check(lab, [conversation], { expect: text, never, maxTokens, maxCost });
      return {
        lines: checkLines(result, await nextSteps(lab)),
        quoted: { texts: result.conversations.map(({ id }) => id) },
        hint: result.ok ? "The check passed." : "The check failed.",
      };
    },
  },
  compare: {
    title: "Compare two conversations",
    description:
      "Compares two runs turn by turn: where they part, and how their instructions, tools, tokens, cost, findings and " +
      "losses differ. Use it to learn why one run of a task went wrong and another did not, or whether a fix worked.",
    async answer(lab, question) {
      const result = await compare(lab, question.conversation, question.with, { trace: question.text });
      const lines = comparisonLines(result, await nextSteps(lab), question.all ? ROOM : { ...ROOM, most: DIFFERENCES });
      return { lines, quoted: { texts: [result.a.id, result.b.id] } };
    },
  },
};
