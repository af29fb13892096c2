import { parse } from "node:path";
import { excerpt, type ImportResult, LIMITS, measureTurns, type TokenCounter, UserError } from "@context-lab/core";
import type { Recipe, Store, TokenCounts, TurnCount } from "@context-lab/store";
import { fileText } from "./file-text.ts";
import type { ImportedConversation, Importer } from "./importer.ts";
import { jsonRecords } from "./json-records.ts";
import { recipesOf } from "./recipes.ts";
import { transcripts } from "./transcript/index.ts";

const IMPORTERS: readonly Importer[] = [transcripts];
const WARNINGS_PER_FILE = 50;

export interface ImportFile {
  name: string;
  bytes: Uint8Array;
  /** Found in a folder, not named by the user: if it cannot be read, that is only a warning. */
  optional?: boolean;
}

export interface ImportContext {
  store: Store;
  now: Date;
  /** A counter for one conversation, with the counts that it has made. */
  newTally(): { count: TokenCounter; unsaved: TokenCounts };
}

type Titled = ImportedConversation & { title: string };

function readFile({ name, bytes }: ImportFile, at: string, warnings: string[]): Titled[] {
  const own: string[] = [];
  const warn = (warning: string): void => void own.push(warning);
  const records = jsonRecords(name, fileText(name, bytes, warn), warn);
  for (const importer of IMPORTERS) {
    const found = importer.read(records, at, warn);
    if (found.length === 0) continue;
    const more = own.length > WARNINGS_PER_FILE ? [`and ${own.length - WARNINGS_PER_FILE} more warnings`] : [];
    warnings.push(...[...own.slice(0, WARNINGS_PER_FILE), ...more].map((warning) => `${name}: ${warning}`));
    const stem = excerpt(parse(name.replace(/\.gz$/i, "")).name, LIMITS.titleChars - 20) || "Import";
    return found.map((conversation, index) => ({
      ...conversation,
      title:
        excerpt(conversation.title ?? "", LIMITS.titleChars) || (found.length > 1 ? `${stem} (${index + 1})` : stem),
    }));
  }
  const kinds = IMPORTERS.map(({ describes }) => describes).join("; or ");
  throw new UserError(
    "invalid-input",
    `${name} is no transcript: ${own[0] ?? "it holds no messages"}. Import reads ${kinds}.`,
  );
}

interface Measured extends Titled {
  recipes: Recipe[];
  turns: TurnCount[];
  counts: TokenCounts;
}

async function measure(conversation: Titled, { newTally }: ImportContext): Promise<Measured> {
  const { count, unsaved } = newTally();
  const lastSeqs = new Map(conversation.events.map(({ turn, seq }) => [turn, seq]));
  const sizes = await measureTurns(conversation.events, count);
  const turns = [...sizes].map(([turn, tokens]) => ({ turn, tokens, lastSeq: lastSeqs.get(turn) ?? 0 }));
  return { ...conversation, recipes: await recipesOf(conversation, count), turns, counts: unsaved };
}

/** Reads every file before it writes anything, then stores all of them or none. */
export async function importFiles(
  files: Iterable<ImportFile> | AsyncIterable<ImportFile>,
  context: ImportContext,
): Promise<ImportResult> {
  const at = context.now.toISOString();
  const warnings: string[] = [];
  const measured: Measured[] = [];
  for await (const file of files) {
    try {
      for (const conversation of readFile(file, at, warnings)) measured.push(await measure(conversation, context));
    } catch (error) {
      if (!file.optional || !(error instanceof UserError)) throw error;
      warnings.push(error.message);
    }
  }
  if (measured.length === 0)
    throw new UserError("invalid-input", `No transcript was found. ${warnings[0] ?? "The folder holds no files."}`);

  return context.store.create(async (add) => {
    const conversations: ImportResult["conversations"] = [];
    for (const { title, events, recipes, turns, counts } of measured) {
      const writer = await add({ title, origin: "import", createdAt: at });
      await writer.append(events);
      await writer.addRecipes(recipes);
      await writer.keepTokens(turns, counts);
      conversations.push({ id: writer.conversation.id, title, turns: writer.conversation.turns });
    }
    return { conversations, warnings };
  });
}
