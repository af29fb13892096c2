import { excerpt, figure, plural } from "@context-lab/core";
import { requestNumbers } from "../assertions/outcome.ts";
import { type RuleNote, type RuleReader, type RuleRun, type RuleState, type RuleTrace, ruleStateOf } from "./shapes.ts";

const MOST_QUOTED = 5;
const QUOTE_CHARS = 80;
const BEFORE_CHANGE = 15;

/** A rule with its runs in one state. */
interface Case {
  rule: string;
  runs: RuleRun[];
}

function quoted(text: string): string {
  return `“${excerpt(text, QUOTE_CHARS)}”`;
}

/** Two long forms of a rule are quoted from a little before they part, or the quotations would be alike. */
function quotedApart(rule: string, variant: string): [string, string] {
  let same = 0;
  while (same < rule.length && rule[same] === variant[same]) same++;
  const from = same < QUOTE_CHARS - BEFORE_CHANGE ? 0 : rule.lastIndexOf(" ", same - BEFORE_CHANGE) + 1;
  const cut = (text: string): string => quoted(from > 0 ? `…${text.slice(from)}` : text);
  return [cut(rule), cut(variant)];
}

function numbersOf(runs: readonly RuleRun[]): number[] {
  return runs.flatMap(({ from, to }) => Array.from({ length: to - from + 1 }, (_, at) => from + at));
}

function notesOn(rules: RuleTrace["rules"], reader: RuleReader): RuleNote[] {
  const { conversation, title, isSubAgent, requests, runs, twoVersions } = reader;
  if (requests.length === 0) return [];
  const name = isSubAgent ? `The sub-agent “${excerpt(title, 50)}”` : "The agent";
  const casesOf = (state: RuleState): Case[] =>
    rules
      .map(({ text }, at) => ({ rule: text, runs: (runs[at] ?? []).filter((run) => ruleStateOf(run) === state) }))
      .filter((each) => each.runs.length > 0);
  const note = (kind: RuleNote["kind"], { rule, runs: [first] }: Case, message: string): RuleNote => ({
    ...{ kind, message, conversation, rule },
    request: requests[(first?.from ?? 1) - 1] ?? "",
  });
  const together = (
    kind: RuleNote["kind"],
    cases: Case[],
    words: (which: string, first: Case) => string,
  ): RuleNote[] => {
    const [first] = cases;
    if (!first) return [];
    const some = `${figure(cases.length)} of the ${plural(rules.length, "rule")}, such as ${quoted(first.rule)}`;
    const which = cases.length === 1 ? quoted(first.rule) : cases.length === rules.length ? "the rules" : some;
    return [note(kind, first, words(which, first))];
  };
  const oneByOne = (
    kind: "both-forms" | "other-form",
    words: (rule: string, variant: string) => string,
  ): RuleNote[] => {
    const cases = casesOf(kind);
    const told = cases.slice(0, MOST_QUOTED).map((each) => {
      const forms = words(...quotedApart(each.rule, each.runs[0]?.variant ?? ""));
      return note(kind, each, `${name} got ${forms} in ${requestNumbers(numbersOf(each.runs))}.`);
    });
    const next = cases[MOST_QUOTED];
    const more = `The same goes for ${plural(cases.length - MOST_QUOTED, "further rule")}.`;
    return next ? [...told, note(kind, next, more)] : told;
  };
  const neverSent = casesOf("not-sent").filter((each) => numbersOf(each.runs).length === requests.length);
  const versions = {
    rule: rules[0]?.text ?? "",
    runs: twoVersions.map((number): RuleRun => ({ from: number, to: number, verdict: "sent", variant: null })),
  };
  return [
    ...together("never-sent", neverSent, (which) => `${name} never got ${which}.`),
    ...oneByOne("both-forms", (rule, variant) => `both ${rule} and ${variant}`),
    ...(twoVersions.length > 0
      ? [note("two-versions", versions, `${name} got two versions of the file in ${requestNumbers(twoVersions)}.`)]
      : []),
    ...oneByOne("other-form", (rule, variant) => `${variant} in place of ${rule}`),
    ...together(
      "dropped",
      casesOf("dropped"),
      (which, { runs: [first] }) => `${name} lost ${which} at request ${first?.from}.`,
    ),
    ...together("unknown", casesOf("unknown"), (which, { runs: own }) => {
      const variant = own.find((run) => run.variant !== null)?.variant;
      return `${name} may or may not have had ${which}: the recording cannot show it.${variant ? ` It did have ${quoted(variant)}.` : ""}`;
    }),
  ];
}

export function ruleNotes({ rules, readers }: Omit<RuleTrace, "notes">): RuleNote[] {
  return readers.flatMap((reader) => notesOn(rules, reader));
}
