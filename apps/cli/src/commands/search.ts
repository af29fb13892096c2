import { excerpt, parseInput } from "@context-lab/core";
import { SearchInput, search, shellWord } from "@context-lab/sdk";
import type { Command } from "commander";
import { CONVERSATION_HELP, parseCount } from "../arguments.ts";
import { nextSteps } from "../next-steps.ts";
import { type SharedOptions, withSettledLab } from "../options.ts";
import { print, terminalWidth } from "../output.ts";
import { paragraphs } from "../text/layout.ts";
import { searchLines } from "../text/list.ts";
import { idWords } from "../text/words.ts";

const PERSON_ITEMS = 20;

async function searchStore(text: string, options: SharedOptions & Omit<SearchInput, "text">): Promise<void> {
  const input = parseInput(SearchInput, { ...options, text }, "The command");
  const limit = input.limit ?? (options.json ? undefined : PERSON_ITEMS);
  await withSettledLab(options, async (lab) => {
    const page = await search(lab, { ...input, limit });
    const [first] = page.items;
    if (!first) return print(options, page, [`No message, call or result holds “${excerpt(text, 60)}”.`]);
    const steps = await nextSteps(lab);
    const room = { width: terminalWidth() };
    const id = idWords(first.conversation, room);
    const next = [
      ...(page.next ? [`There are more. Add --after ${shellWord(page.next)}, or --each 1.`] : []),
      `Read one:  ${steps.command("show", id, "--event", String(first.event))}`,
      `Follow it: ${steps.command("trace", id, ...(text.startsWith("-") ? ["--"] : []), text)}`,
    ];
    print(options, page, paragraphs(searchLines(page, room), next));
  });
}

export function addSearchCommand(program: Command): void {
  program
    .command("search")
    .summary("find a text in every conversation")
    .description("find a text in all that was said, called or returned, the newest conversation first")
    .argument("<text>", "a phrase, in any case")
    .option("--conversation <id>", `only in this one and its children: ${CONVERSATION_HELP}`)
    .option("--each <n>", "the most from any one conversation", parseCount)
    .option("--limit <n>", `the most to list (default: ${PERSON_ITEMS}, or 50 with --json)`, parseCount)
    .option("--after <next>", "go on where an earlier page ended")
    .action(searchStore);
}
