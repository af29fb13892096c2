import type { Archive } from "@context-lab/archive";
import {
  type ExportInput,
  literalPattern,
  type RedactionInput,
  type RedactionReview,
  type SecretForm,
} from "@context-lab/core";
import { keyVariable, type Runtime } from "@context-lab/runtime";
import { takeSnapshot } from "../snapshot.ts";
import { Finder, type Found, userForms } from "./finder.ts";
import { editLayers } from "./layers.ts";
import { redactor } from "./replacer.ts";
import { rewrite } from "./rewrite.ts";

const SHORTEST_KEY = 8;

/** A conversation as it stood, and the secrets in it. */
export interface ExportPlan {
  archive: Archive;
  found: Found[];
  warnings: string[];
}

/** The keys that this process has for its upstreams, whatever their form. */
function ownKeys({ upstreams }: Runtime): SecretForm[] {
  return upstreams.list().flatMap(({ name }) => {
    const key = upstreams.keyOf(upstreams.find(name)) ?? "";
    return key.length < SHORTEST_KEY
      ? []
      : [{ kind: `your ${keyVariable(name)}`, pattern: new RegExp(literalPattern(key), "g") }];
  });
}

export async function planExport(runtime: Runtime, id: string, { patterns = [] }: RedactionInput): Promise<ExportPlan> {
  const own = userForms(patterns);
  const archive = await takeSnapshot(runtime.store, id);
  const finder = new Finder(ownKeys(runtime), own);
  await rewrite(archive, finder);
  const warnings = [
    ...own.filter((form) => !finder.matched.has(form)).map(({ kind }) => `Nothing matches ${kind}.`),
    ...[...finder.unsearchable].map(
      ([what, place]) =>
        `There is ${what} in ${place}, which cannot be searched. If anything is redacted, all such content is left out.`,
    ),
  ];
  return { archive, found: finder.found(), warnings };
}

export function reviewOf({ found, warnings }: ExportPlan): RedactionReview {
  return { items: found.map(({ value: _value, ...shown }) => shown), warnings };
}

/** What goes: all that was found, less what the user keeps. What a pattern of theirs matches cannot be kept. */
export function toRedact({ found }: ExportPlan, keep: ExportInput["keep"]): Found[] {
  return found.filter(({ id, byPattern }) => byPattern || !(Array.isArray(keep) ? keep.includes(id) : keep));
}

/** The archive and the traced text, without the secrets. */
export async function redacted(
  plan: ExportPlan,
  { keep, trace }: ExportInput,
): Promise<{ archive: Archive; trace: string | undefined }> {
  const values = toRedact(plan, keep).map(({ value }) => value);
  if (values.length === 0) return { archive: plan.archive, trace };
  const editor = redactor(values);
  return { archive: await rewrite(plan.archive, editor), trace: trace && editor.sought(editLayers(trace, editor)) };
}
