import { parse } from "node:path";
import { type Archive, isArchive, readArchive } from "@context-lab/archive";
import { type Conversation, excerpt, type ImportResult, LIMITS, UserError } from "@context-lab/core";
import type { Capture, Recipe, Store, TokenCounts, TurnCount } from "@context-lab/store";
import { exchangeFiles } from "./exchanges/exchange-file.ts";
import { harFiles } from "./exchanges/har.ts";
import { stitchFile } from "./exchanges/stitch-file.ts";
import { fileText } from "./file-text.ts";
import type { ImportedConversation, Importer, NewTally } from "./importer.ts";
import { jsonRecords } from "./json-records.ts";
import { recipesOf, turnCounts } from "./recipes.ts";
import { restoreArchive } from "./restore.ts";
import { transcripts } from "./transcript/index.ts";

const IMPORTERS: readonly Importer[] = [harFiles, exchangeFiles, transcripts];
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
  newTally: NewTally;
}

type Titled = ImportedConversation & { title: string };

function readFile(
  name: string,
  text: string,
  own: string[],
  at: string,
  warnings: string[],
): { conversations: Titled[]; captures: Capture[]; stem: string } {
  const warn = (warning: string): void => void own.push(warning);
  const records = jsonRecords(name, text, warn);
  for (const importer of IMPORTERS) {
    const found = importer.read(records, at, warn);
    if (!found) continue;
    const { conversations, captures } = found;
    if (conversations.length + captures.length === 0)
      throw new UserError(
        "invalid-input",
        `${name} holds no call that can be read: ${own.at(-1) ?? "it has no entries"}.`,
      );
    const more = own.length > WARNINGS_PER_FILE ? [`and ${own.length - WARNINGS_PER_FILE} more warnings`] : [];
    warnings.push(...[...own.slice(0, WARNINGS_PER_FILE), ...more].map((warning) => `${name}: ${warning}`));
    const stem = excerpt(parse(name.replace(/\.gz$/i, "")).name, LIMITS.titleChars - 20) || "Import";
    return {
      stem,
      captures,
      conversations: conversations.map((conversation, index) => ({
        ...conversation,
        title:
          excerpt(conversation.title ?? "", LIMITS.titleChars) ||
          (conversations.length > 1 ? `${stem} (${index + 1})` : stem),
      })),
    };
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
  const turns = await turnCounts(conversation.events, count);
  return { ...conversation, recipes: await recipesOf(conversation, count), turns, counts: unsaved };
}

/** Reads every file before it writes anything, then stores all of them or none. */
export async function importFiles(
  files: Iterable<ImportFile> | AsyncIterable<ImportFile>,
  context: ImportContext,
): Promise<ImportResult> {
  const at = context.now.toISOString();
  const warnings: string[] = [];
  const read: { name: string; measured: Measured[]; captures: Capture[]; stem: string }[] = [];
  const archives: { name: string; archive: Archive }[] = [];
  for await (const file of files) {
    try {
      const own: string[] = [];
      const text = fileText(file.name, file.bytes, (warning) => own.push(warning));
      if (isArchive(text)) {
        archives.push({ name: file.name, ...readArchive(file.name, text) });
        continue;
      }
      const { conversations, ...calls } = readFile(file.name, text, own, at, warnings);
      const measured: Measured[] = [];
      for (const conversation of conversations) measured.push(await measure(conversation, context));
      read.push({ name: file.name, measured, ...calls });
    } catch (error) {
      if (!file.optional || !(error instanceof UserError)) throw error;
      warnings.push(error.message);
    }
  }
  if (read.length + archives.length === 0)
    throw new UserError("invalid-input", `No transcript was found. ${warnings[0] ?? "The folder holds no files."}`);

  return context.store.writeAtDesk(async (desk) => {
    const added: Conversation[] = [];
    for (const { name, archive } of archives)
      added.push(...(await restoreArchive(desk, name, archive, context.newTally)));
    for (const { name, measured, ...calls } of read) {
      for (const { title, events, recipes, turns, counts } of measured) {
        const writer = await desk.writers.create({ title, origin: "import", createdAt: at });
        await writer.append(events);
        await writer.addRecipes(recipes);
        await writer.keepTokens(turns, counts);
        added.push(writer.conversation);
      }
      added.push(
        ...(await stitchFile(desk, calls, context.newTally, (warning) => warnings.push(`${name}: ${warning}`))),
      );
    }
    return { conversations: added.map(({ id, title, turns }) => ({ id, title, turns })), warnings };
  });
}
