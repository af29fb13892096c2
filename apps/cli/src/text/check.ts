import { excerpt, figure, plural } from "@context-lab/core";
import {
  type Assertion,
  type CheckedConversation,
  type CheckResult,
  type Finding,
  failsOn,
  findingsOf,
  foldFindings,
  Severity,
} from "@context-lab/sdk";
import type { NextSteps } from "../next-steps.ts";

/** A rule file that was never sent fails every rule for one reason. */
const MOST_RULES_SHOWN = 10;

function assertionLines({ verdict, name, message, link }: Assertion, next: NextSteps): string[] {
  if (verdict === "passed") return [`  ok      ${name}: ${message}`];
  return [`  ${verdict.toUpperCase().padEnd(7)} ${name}`, `    ${message}`, `    ${next.link(link)}`];
}

function assertionsLines(assertions: readonly Assertion[], next: NextSteps): string[] {
  const rules = assertions.filter(({ kind }) => kind === "expect-file");
  const failing = rules.filter(({ ok }) => !ok);
  const shown = [...assertions.filter(({ kind }) => kind !== "expect-file"), ...failing.slice(0, MOST_RULES_SHOWN)];
  const unshown = failing.length - MOST_RULES_SHOWN;
  const kept = rules.length - failing.length;
  return [
    ...shown.flatMap((assertion) => assertionLines(assertion, next)),
    ...(unshown > 0 ? [`  FAILED  ${plural(unshown, "further rule")}, which --json and --junit list`] : []),
    ...(kept > 0 ? [`  ok      ${figure(kept)} of ${plural(rules.length, "rule")}`] : []),
  ];
}

/** Only a finding that fails the check is told in full. */
function findingLines([finding, ...repeats]: [Finding, ...Finding[]], failOn: Severity, next: NextSteps): string[] {
  const { severity, kind, cause, message, evidence, remedy, link } = finding;
  const again = repeats.length > 0 ? ` (and ${repeats.length} more like it)` : "";
  const head = `  ${severity} ${kind}${cause ? `, ${cause}` : ""}${again}`;
  if (!failsOn(failOn, finding)) return [`${head}: ${excerpt(message, 160)}`];
  return [head, `    ${message}`, `    Evidence: ${evidence}`, `    Remedy: ${remedy}`, `    ${next.link(link)}`];
}

function lossLines({ id, lost, losses }: CheckedConversation, next: NextSteps): string[] {
  if (lost === 0) return [];
  return [
    `  ${plural(lost, "thing")} lost${lost > losses.length ? ", of which the most telling are" : ""}:`,
    ...losses.map(({ kind, text }) => `    ${kind} “${excerpt(text, 100)}”`),
    `    ${next.link(`/c/${id}?drawer=lost`)}`,
  ];
}

function summaryOf({ ok, assertions, items, ignored, conversations }: CheckResult): string {
  const counts = Severity.options.map((wanted) =>
    plural(items.filter(({ severity }) => severity === wanted).length, wanted === "info" ? "note" : wanted),
  );
  const lost = conversations.reduce((sum, each) => sum + each.lost, 0);
  const held = assertions.filter((each) => each.ok).length;
  return [
    ok ? "Passed." : "Failed.",
    ...(assertions.length > 0 ? [`${figure(held)} of ${plural(assertions.length, "assertion")} held.`] : []),
    `${counts.join(", ")} in ${plural(conversations.length, "conversation")}${ignored > 0 ? `, and ${figure(ignored)} ignored` : ""}.`,
    ...(lost > 0 ? [`${plural(lost, "thing")} lost.`] : []),
  ].join(" ");
}

export function checkLines(result: CheckResult, next: NextSteps): string[] {
  const assertionsOf = (id: string | null): Assertion[] =>
    result.assertions.filter(({ conversation }) => conversation === id);
  const sections = result.conversations.flatMap((conversation) => {
    const { id, title } = conversation;
    const lines = [
      ...assertionsLines(assertionsOf(id), next),
      ...foldFindings(findingsOf(result, id)).flatMap((group) => findingLines(group, result.failOn, next)),
      ...lossLines(conversation, next),
    ];
    return lines.length > 0 ? [`${id}  ${excerpt(title, 80)}`, ...lines, ""] : [];
  });
  const hasLink = !result.ok || result.conversations.some(({ lost }) => lost > 0);
  return [
    ...assertionsLines(assertionsOf(null), next),
    ...sections,
    ...(hasLink ? next.howToOpen : []),
    summaryOf(result),
  ];
}
