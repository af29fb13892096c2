import { plural } from "@context-lab/core";
import { splitRules } from "../losses/rules.ts";
import type { Pair } from "./align.ts";
import { textDifference } from "./lines.ts";
import type { Mask } from "./masks.ts";
import type { Aligned } from "./rows.ts";
import { type Setup, type SetupItem, SYSTEM_PROMPT, type Version } from "./setup.ts";
import {
  type Both,
  type ComparedLine,
  otherSide,
  type SetupDifference,
  SetupKind,
  SIDES,
  type SideName,
} from "./shapes.ts";

/** A system prompt that changes with every request would otherwise be listed thousands of times. */
const MOST_PER_ITEM = 10;

function rulesOf(text: string, mask: Mask): Map<string, string> {
  return new Map(splitRules(text).map((rule) => [mask(rule.text, "typed"), rule.text]));
}

function linesBetween(kind: SetupKind, a: string, b: string, mask: Mask): ComparedLine[] {
  if (kind !== "rules") return textDifference(a, b, mask, "written");
  if (a === b) return [];
  const rules = { a: rulesOf(a, mask), b: rulesOf(b, mask) };
  const lone = SIDES.flatMap((side) =>
    [...rules[side]].flatMap(([key, text]) => (rules[otherSide(side)].has(key) ? [] : { side, text })),
  );
  // The same rules may stand in another order, or under another heading.
  return lone.length > 0 ? lone : textDifference(a, b, mask, "typed");
}

/** By name. Rule files of different names are one where they share half of their rules, as CLAUDE.md and AGENTS.md may. */
function pairItems(setups: Both<Setup>, mask: Mask): Pair<SetupItem>[] {
  const firstRules = ({ versions }: SetupItem): Map<string, string> => rulesOf(versions[0]?.text ?? "", mask);
  const onlyB = new Set([...setups.b.items].flatMap(([key, item]) => (setups.a.items.has(key) ? [] : item)));
  const files = [...onlyB].filter(({ kind }) => kind === "rules").map((item) => ({ item, rules: firstRules(item) }));
  const renamed = (a: SetupItem): SetupItem | undefined => {
    const own = a.kind === "rules" ? [...firstRules(a).keys()] : [];
    return files.find(({ item, rules }) => {
      const shared = own.filter((rule) => rules.has(rule)).length;
      return onlyB.has(item) && shared > 0 && shared * 2 >= Math.min(own.length, rules.size);
    })?.item;
  };
  const pairs = [...setups.a.items].map(([key, a]): Pair<SetupItem> => {
    const b = setups.b.items.get(key) ?? renamed(a);
    if (b) onlyB.delete(b);
    return { a, b };
  });
  return [...pairs, ...[...onlyB].map((b) => ({ a: undefined, b }))];
}

type State = Pair<Version> & { isLater: boolean };

/** What the two sides had side by side, at the start and after each change. Changes within one row are taken in step. */
function statesOf({ runs, rowOfTurn }: Aligned, items: Pair<SetupItem>): State[] {
  // A fork has no requests for the turns that it copied, so the start is the first row in which both sides have sent one.
  const start = Math.max(...SIDES.map((side) => rowOfTurn[side].get(runs[side].rounds[0]?.summary.turn ?? 0) ?? 0));
  const now: Pair<Version> = { a: undefined, b: undefined };
  const changes = new Map<number, Both<Version[]>>();
  for (const side of SIDES)
    for (const version of items[side]?.versions ?? []) {
      const row = rowOfTurn[side].get(version.place.turn) ?? 0;
      if (row < start || version.place.number === 1) now[side] = version;
      else
        changes
          .set(row, changes.get(row) ?? { a: [], b: [] })
          .get(row)
          ?.[side].push(version);
    }
  const states = [{ ...now, isLater: false }];
  for (const [, inRow] of [...changes].sort(([one], [other]) => one - other))
    for (let at = 0; at < Math.max(inRow.a.length, inRow.b.length); at++) {
      for (const side of SIDES) now[side] = inRow[side][at] ?? now[side];
      states.push({ ...now, isLater: true });
    }
  return states;
}

function sentenceOf(subject: string, only: SideName | undefined, { isLater, ...state }: State): string {
  const since = SIDES.flatMap((side) => {
    const number = state[side]?.place.number ?? 1;
    return isLater && number > 1 ? `request ${number} of ${side.toUpperCase()}` : [];
  });
  const when = since.length > 0 ? `, from ${since.join(" and ")}` : "";
  return `${subject} ${only ? `is only in ${only.toUpperCase()}` : "differs"}${when}.`;
}

function itemDifferences(aligned: Aligned, setups: Both<Setup>, items: Pair<SetupItem>): SetupDifference[] {
  const { mask } = aligned;
  const kind = (items.a ?? items.b)?.kind ?? "instructions";
  const names = SIDES.flatMap((side) => (items[side] ? shortName(items[side], aligned, side) : []));
  const name = [...new Set(names)].join(" / ");
  const subject = {
    instructions: name === SYSTEM_PROMPT ? "The system prompt" : `The instruction “${name}”`,
    rules: `The rule file ${name}`,
    tools: `The tool ${name}`,
    lists: `“${name}”`,
  }[kind];
  const found: SetupDifference[] = [];
  let last = "";
  for (const state of statesOf(aligned, items)) {
    const has = SIDES.filter((side) => typeof state[side]?.text === "string");
    const only = has.length === 1 ? has[0] : undefined;
    if (has.length === 0 || (only && setups[otherSide(only)].unrecorded.has(kind))) continue;
    const a = state.a?.text ?? "";
    const b = state.b?.text ?? "";
    const latest = found[MOST_PER_ITEM - 1];
    if (latest) {
      if (mask(a, "written") !== mask(b, "written")) latest.more++;
      continue;
    }
    const lines = linesBetween(kind, a, b, mask);
    // Both sides may change in the same way, and then differ as they did before.
    const sign = `${only} ${lines.map(({ side, text }) => side + mask(text, kind === "rules" ? "typed" : "written"))}`;
    const isNew = sign !== last;
    last = sign;
    if (!isNew || (!only && lines.length === 0)) continue;
    found.push({
      ...{ kind, name, lines, more: 0, isLater: state.isLater },
      change: only === "a" ? "removed" : only === "b" ? "added" : "changed",
      sentence: sentenceOf(subject, only, state),
      a: state.a?.place ?? null,
      b: state.b?.place ?? null,
    });
  }
  return found.map((each) =>
    each.more > 0
      ? { ...each, sentence: `${each.sentence} It differs after ${plural(each.more, "further change")} too.` }
      : each,
  );
}

function shortName({ name }: SetupItem, { runs }: Aligned, side: SideName): string {
  const { project } = runs[side].conversation;
  return project && name.startsWith(`${project}/`) ? name.slice(project.length + 1) : name;
}

export function setupDifferences(aligned: Aligned, setups: Both<Setup>): SetupDifference[] {
  return pairItems(setups, aligned.mask)
    .flatMap((items) => itemDifferences(aligned, setups, items))
    .sort((one, other) => SetupKind.options.indexOf(one.kind) - SetupKind.options.indexOf(other.kind));
}

/** A sentence for each side that does not record all of its setup. */
export function unknownSetup(setups: Both<Setup>): string[] {
  return SIDES.flatMap((side) => {
    const { unrecorded, items } = setups[side];
    const tools = [...items.values()].filter(({ kind }) => kind === "tools").length;
    const parts = [
      ...(unrecorded.has("instructions") ? ["its instructions", "any rule files in them"] : []),
      ...(unrecorded.has("tools") ? [tools > 0 ? `its tools beyond ${plural(tools, "definition")}` : "its tools"] : []),
    ];
    return parts.length > 0
      ? `${side.toUpperCase()} does not record ${new Intl.ListFormat("en", { type: "disjunction" }).format(parts)}.`
      : [];
  });
}
