import { hash } from "node:crypto";
import type { SecretForm } from "@context-lab/analysis";
import type { Archive, ExportInput, Redaction, RedactionInput, RedactionReview } from "@context-lab/api";
import { keyVariable } from "@context-lab/capture";
import { byteSize, type Conversation, literalPattern, plural } from "@context-lab/core";
import type { LabParts } from "@context-lab/lab";
import { type OnExportProgress, stepsOf } from "../export/progress.ts";
import { takeSnapshot } from "../export/snapshot.ts";
import { withoutTelltaleHashes } from "./digests.ts";
import type { Editor } from "./editor.ts";
import { Finder, type Found, userForms } from "./finder.ts";
import { editLayers } from "./layers.ts";
import { openPacked } from "./packed-files.ts";
import { redactor } from "./replacer.ts";
import { rewrite } from "./rewrite.ts";

const SHORTEST_KEY = 8;
const MOST_NAMED = 5;

/** All of a user's that an export can hold. A writer is given nothing else, so nothing passes by the search. */
export interface Contents {
  archive: Archive;
  trace: string | undefined;
}

/** A conversation as it stood, and the secrets in it. */
export interface ExportPlan {
  contents: Contents;
  found: Found[];
  /** The texts of each packed file that could be opened, by the file's hash. */
  opened: Map<string, string[]>;
  /** The files that could not be opened, by their hash. */
  sealed: Map<string, Redaction>;
  warnings: string[];
}

/** The keys that this process has for its upstreams, whatever their form. */
export function ownKeys({ upstreams }: LabParts): SecretForm[] {
  return upstreams.list().flatMap(({ name }) => {
    const key = upstreams.keyOf(upstreams.find(name)) ?? "";
    return key.length < SHORTEST_KEY
      ? []
      : [{ kind: `your ${keyVariable(name)}`, pattern: new RegExp(literalPattern(key), "g") }];
  });
}

function edit(
  contents: Contents,
  editor: Editor,
  stage: "searching" | "redacting",
  onProgress: OnExportProgress | undefined,
): Contents & { newIds: Map<string, string> } {
  const steps = contents.archive.conversations.reduce(
    (sum, each) => sum + each.events.length + each.requests.length,
    0,
  );
  const { archive, newIds } = rewrite(contents.archive, editor, stepsOf(stage, steps, onProgress));
  editor.at("the traced text");
  const trace = contents.trace && editor.sought(editLayers(contents.trace, editor));
  return { archive, trace, newIds };
}

/** Searches the packed files that the finder has met, and those that it meets inside them. */
async function searchPacked(parts: LabParts, finder: Finder): Promise<Pick<ExportPlan, "opened" | "sealed">> {
  const opened = new Map<string, string[]>();
  const sealed = new Map<string, Redaction>();
  for (const [sha256, { what, place, bytes }] of finder.packed) {
    const file = await openPacked(parts, bytes);
    if (!file) {
      const masked = `${byteSize(bytes.length)}, left out whole`;
      const kind = `${what} that cannot be searched`;
      sealed.set(sha256, { id: sha256.slice(0, 8), kind, byPattern: false, masked, place, before: "" });
      continue;
    }
    opened.set(sha256, file.texts);
    finder.at(`${what} in ${place}`);
    if (file.hasImages) finder.cannotRead("the pixels of an image");
    for (const text of file.texts) editLayers(text, finder);
  }
  return { opened, sealed };
}

/** It gives ids, since a title has not been searched and may hold a secret. */
function leftOut(guessed: readonly Conversation[]): string[] {
  if (guessed.length === 0) return [];
  const ids = guessed.slice(0, MOST_NAMED).map(({ id }) => id);
  const more = guessed.length > ids.length ? ` and ${guessed.length - ids.length} more` : "";
  return [
    `Left out: ${plural(guessed.length, "conversation")} linked to this one only by a guess (${ids.join(", ")}${more}). Such a conversation can be exported by itself.`,
  ];
}

export async function planExport(
  parts: LabParts,
  id: string,
  input: RedactionInput,
  onProgress?: OnExportProgress,
): Promise<ExportPlan> {
  const own = userForms(input.patterns ?? []);
  const { archive, guessed } = await takeSnapshot(parts.store, id, onProgress);
  const contents = { archive, trace: input.trace };
  const finder = new Finder(ownKeys(parts), own);
  edit(contents, finder, "searching", onProgress);
  const { opened, sealed } = await searchPacked(parts, finder);
  const found = finder.found();
  const withholds = withholder({ opened, sealed }, found, new Set());
  const warnings = [
    ...leftOut(guessed),
    ...own.filter(({ kind }) => !finder.matched.has(kind)).map(({ kind }) => `Nothing matches ${kind}.`),
    ...[...finder.packed]
      .filter(([sha256, { bytes }]) => opened.has(sha256) && withholds(bytes))
      .map(([, { what, place }]) => `There is ${what} in ${place} that holds a secret, so it is left out whole.`),
    ...[...finder.unreadable].map(
      ([what, place]) => `Not searched, and left in: ${what}, first in ${place}. It could hold a secret.`,
    ),
  ];
  return { contents, found, opened, sealed, warnings };
}

/** The secrets of several conversations, each once. One that a conversation names may stand in another without its name. */
export async function secretsOfAll(ids: Iterable<string>, plan: (id: string) => Promise<ExportPlan>): Promise<Found[]> {
  const all: Found[][] = [];
  for (const id of ids) all.push((await plan(id)).found);
  return distinct(all.flat());
}

/** The plan, so that it also redacts what was found elsewhere. */
export function withSecrets(plan: ExportPlan, others: readonly Found[]): ExportPlan {
  return { ...plan, found: distinct([...others, ...plan.found]) };
}

function distinct(secrets: readonly Found[]): Found[] {
  const byValue = new Map<string, Found>();
  for (const secret of secrets) {
    const first = byValue.get(secret.value) ?? secret;
    const leads = first.leads && secret.leads && [...new Set([...first.leads, ...secret.leads])];
    byValue.set(secret.value, { ...first, leads, byPattern: first.byPattern || secret.byPattern });
  }
  return [...byValue.values()];
}

export function reviewOf({ found, sealed, warnings }: ExportPlan): RedactionReview {
  const secrets = found.map(({ value: _value, leads: _leads, ...shown }) => shown);
  return { items: [...secrets, ...sealed.values()], warnings };
}

/** The ids of what goes: all that was found, less what the user keeps. What a pattern of theirs matches cannot be kept. */
export function toRedact({ found, sealed }: ExportPlan, keep: ExportInput["keep"]): Set<string> {
  const isKept = (id: string): boolean => (Array.isArray(keep) ? keep.includes(id) : keep === true);
  const secrets = found.filter(({ id, byPattern }) => byPattern || !isKept(id));
  // What a pattern matches may be in a sealed file too, so then only the file's own id keeps it.
  const files = [...sealed.values()].filter(({ id }) => !isKept(id) || (keep === true && secrets.length > 0));
  return new Set([...secrets, ...files].map(({ id }) => id));
}

/** Gives the function that says whether a packed file is left out: if it is sealed and `going`, or holds one of the secrets. */
function withholder(
  { opened, sealed }: Pick<ExportPlan, "opened" | "sealed">,
  secrets: readonly Found[],
  going: ReadonlySet<string>,
): (bytes: Uint8Array) => boolean {
  const verdicts = new Map([...sealed].map(([sha256, { id }]) => [sha256, going.has(id)]));
  const editor: Editor = { ...redactor(secrets), withholds: (_, bytes) => withholds(bytes) };
  function withholds(bytes: Uint8Array): boolean {
    const sha256 = hash("sha256", bytes, "hex");
    // A file that the search did not meet is one that redaction has changed, so what it holds is unknown.
    const verdict =
      verdicts.get(sha256) ?? opened.get(sha256)?.some((text) => editLayers(text, editor) !== text) ?? true;
    verdicts.set(sha256, verdict);
    return verdict;
  }
  return withholds;
}

/** The one exit: what a file or a recording is made from. */
export async function redacted(
  plan: ExportPlan,
  keep: ExportInput["keep"],
  onProgress?: OnExportProgress,
): Promise<Contents> {
  const going = toRedact(plan, keep);
  if (going.size === 0) return plan.contents;
  const secrets = plan.found.filter(({ id }) => going.has(id));
  const withholds = withholder(plan, secrets, going);
  const editor: Editor = { ...redactor(secrets), withholds: (_, bytes) => withholds(bytes) };
  const { newIds, ...contents } = edit(plan.contents, editor, "redacting", onProgress);
  if (secrets.length === 0) return contents;
  return { ...contents, archive: await withoutTelltaleHashes(plan.contents.archive, contents.archive, newIds) };
}
