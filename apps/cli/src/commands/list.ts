import { parseInput } from "@context-lab/core";
import { ListInput, listTop, SORT_KEYS } from "@context-lab/sdk";
import { type Command, Option } from "commander";
import { parseCount } from "../arguments.ts";
import { nextSteps } from "../next-steps.ts";
import { type SharedOptions, withSettledLab } from "../options.ts";
import { print, terminalWidth } from "../output.ts";
import { paragraphs } from "../text/layout.ts";
import { listLines } from "../text/list.ts";
import { idWords } from "../text/words.ts";

const PERSON_ITEMS = 20;

async function listConversations(options: SharedOptions & ListInput): Promise<void> {
  const input = parseInput(ListInput, options, "The command");
  // A script that forgets `next` should not miss conversations sooner than it would with the route.
  const limit = input.limit ?? (options.json ? undefined : PERSON_ITEMS);
  await withSettledLab(options, async (lab) => {
    const page = await listTop(lab, { ...input, limit });
    const steps = await nextSteps(lab);
    const [first] = page.items;
    const isNarrowed = Boolean(input.agent || input.project || input.since || input.after);
    if (!first && isNarrowed) return print(options, page, ["No conversation matches."]);
    if (!first)
      return print(options, page, [
        `There is no conversation in ${lab.storeName}.`,
        `Record an agent: ${steps.command("capture", "--", "claude")}`,
        `Import its logs: ${steps.command("import", "--all")}`,
      ]);
    const room = { width: terminalWidth() };
    const next = [
      ...(page.next ? [`There are more. Add --after ${page.next}, or a higher --limit.`] : []),
      `Next: ${steps.command("show", idWords(first.id, room))}`,
    ];
    print(options, page, paragraphs(listLines(page, room, Date.now()), next));
  });
}

export function addListCommand(program: Command): void {
  program
    .command("list")
    .summary("list the conversations, newest first")
    .description("list the top-level conversations with their totals, the last active first")
    .option("--agent <name>", "only this agent's, such as claude-code")
    .option("--project <folder>", "only those in this folder; its last parts will do")
    .option("--since <date>", "only those active since this ISO date or time")
    .addOption(new Option("--sort <key>", "what to order them by (default: active)").choices(SORT_KEYS))
    .addOption(
      new Option("--order <way>", "words rise and the rest fall, unless this is given").choices(["asc", "desc"]),
    )
    .option("--limit <n>", `the most to list (default: ${PERSON_ITEMS}, or 1000 with --json)`, parseCount)
    .option("--after <next>", "go on where an earlier page ended")
    .action(listConversations);
}
