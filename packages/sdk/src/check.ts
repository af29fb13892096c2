import { type Finding, listFindings, listLosses, resolveConversation, topFamilies } from "@context-lab/analysis";
import { allPages, type Conversation, parseInput, UserError } from "@context-lab/core";
import { assertionsOf } from "./checks/assertions.ts";
import { withoutTexts } from "./checks/masking.ts";
import { type Assertion, type CheckedConversation, CheckOptions, type CheckResult, failsOn } from "./checks/shapes.ts";
import type { ContextLab } from "./open.ts";

export * from "./checks/junit.ts";
export * from "./checks/shapes.ts";
export * from "./checks/spec.ts";
export * from "./checks/text-file.ts";

const MOST_LOSSES = 3;
const EMPTY_STORE = "The store holds no conversation to check. Capture or import one first, and check the data folder.";

/** `asserted` are those among `all` that are held to the assertions. */
interface Chosen {
  all: Conversation[];
  asserted: Set<string>;
}

/** In a whole store, a sub-agent or a title job is judged as a part of its conversation, and is not held to `expect` by itself. */
async function choose({ store }: ContextLab, given: readonly string[]): Promise<Chosen> {
  if (given.length === 0) {
    const all = await allPages((after) => store.listConversations({ after }));
    return { all, asserted: new Set(topFamilies(all).map(({ conversation }) => conversation.id)) };
  }
  const isEmpty = given.includes("latest") && (await store.listConversations()).items.length === 0;
  const asserted = new Set<string>();
  for (const each of isEmpty ? [] : given) asserted.add(await resolveConversation(store, each));
  const all: Conversation[] = [];
  for (const id of asserted) all.push(await store.getConversation(id));
  return { all, asserted };
}

async function withLosses(lab: ContextLab, { id, title }: Conversation): Promise<CheckedConversation> {
  const all = await listLosses(lab, id);
  const losses = all.slice(0, MOST_LOSSES).map(({ kind, text, request }) => ({ kind, text, request }));
  return { id, title, lost: all.length, losses };
}

/** A check of nothing would pass, and in CI that would hide an agent whose calls were never captured. So it fails with `reason`. */
export async function checkOfNothing(
  lab: ContextLab,
  reason: string,
  options: CheckOptions = {},
): Promise<CheckResult> {
  const plan = parseInput(CheckOptions, options, "The check");
  const wanted = await assertionsOf(lab, plan);
  if (wanted.length === 0) throw new UserError("not-found", reason);
  const unmet = {
    ok: false,
    conversation: null,
    verdict: "failed",
    message: reason,
    request: null,
    link: "/",
  } as const;
  const assertions: Assertion[] = wanted.map(({ kind, name }) => ({ kind, name, ...unmet }));
  return withoutTexts(
    { ok: false, assertions, items: [], ignored: 0, failOn: plan.failOn, conversations: [] },
    plan.never,
  );
}

/**
 * Puts the assertions to each conversation, and lists its findings. A conversation is named by an id, the start of one or
 * `latest`. If none is named, the whole store is checked.
 */
export async function check(
  lab: ContextLab,
  conversations: readonly string[],
  options: CheckOptions = {},
): Promise<CheckResult> {
  const plan = parseInput(CheckOptions, options, "The check");
  const wanted = await assertionsOf(lab, plan);
  const { all, asserted } = await choose(lab, conversations);
  if (all.length === 0) return checkOfNothing(lab, EMPTY_STORE, options);
  const assertions: Assertion[] = [];
  let findings: Finding[] = [];
  const checked: CheckedConversation[] = [];
  for (const conversation of all) {
    const { id } = conversation;
    findings = findings.concat(await listFindings(lab, id));
    checked.push(await withLosses(lab, conversation));
    for (const { kind, name, judge } of asserted.has(id) ? wanted : []) {
      const outcome = await judge(id);
      assertions.push({ kind, name, ok: outcome.verdict === "passed", conversation: id, ...outcome });
    }
  }
  const { failOn, ignore, never } = plan;
  const items = findings.filter(({ kind }) => !ignore.includes(kind));
  const ok = assertions.every((each) => each.ok) && !items.some((finding) => failsOn(failOn, finding));
  const ignored = findings.length - items.length;
  return withoutTexts({ ok, assertions, items, ignored, failOn, conversations: checked }, never);
}
