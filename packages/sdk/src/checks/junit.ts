import { foldFindings } from "@context-lab/analysis";
import { type CheckResult, failsOn, findingsOf } from "./shapes.ts";

interface TestCase {
  name: string;
  /** An `error` is a check that could not run. */
  problem?: { tag: "failure" | "error"; type: string; message: string; detail: string };
}

interface Suite {
  name: string;
  cases: TestCase[];
}

/** XML 1.0 cannot hold control characters or half a surrogate pair, even as references. */
function escaped(text: string): string {
  return text
    .toWellFormed()
    .replace(/[^\P{Cc}\n\t]|[\ufffe\uffff]/gu, "\ufffd")
    .replace(/[&<>"\n\t]/g, (char) => `&#${char.charCodeAt(0)};`);
}

function countsOf(cases: readonly TestCase[]): string {
  const count = (tag: string): number => cases.filter(({ problem }) => problem?.tag === tag).length;
  return `tests="${cases.length}" failures="${count("failure")}" errors="${count("error")}"`;
}

function caseLines(suite: string, { name, problem }: TestCase): string[] {
  const opening = `    <testcase classname="${escaped(suite)}" name="${escaped(name)}"`;
  if (!problem) return [`${opening}/>`];
  const { tag, type, message, detail } = problem;
  const element = `<${tag} type="${type}" message="${escaped(message)}">${escaped(detail)}</${tag}>`;
  return [`${opening}>`, `      ${element}`, "    </testcase>"];
}

function documentOf(suites: readonly Suite[]): string {
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="context-lab check" ${countsOf(suites.flatMap(({ cases }) => cases))}>`,
    ...suites.flatMap(({ name, cases }) => [
      `  <testsuite name="${escaped(name)}" ${countsOf(cases)}>`,
      ...cases.flatMap((each) => caseLines(name, each)),
      "  </testsuite>",
    ]),
    "</testsuites>\n",
  ].join("\n");
}

type LinkTo = (path: string) => string;

function assertionCases({ assertions }: CheckResult, id: string | null, linkTo: LinkTo): TestCase[] {
  return assertions
    .filter(({ conversation }) => conversation === id)
    .map(({ name, ok, verdict, message, link }) =>
      ok
        ? { name }
        : { name, problem: { tag: "failure", type: verdict, message, detail: `${message}\n${linkTo(link)}` } },
    );
}

function findingsCase(result: CheckResult, id: string, linkTo: LinkTo): TestCase {
  const name = "findings";
  const failing = foldFindings(findingsOf(result, id).filter((finding) => failsOn(result.failOn, finding)));
  if (failing.length === 0) return { name };
  const message = [...new Set(failing.map(([{ kind }]) => kind))].join(", ");
  const details = failing.map(([first]) => `${first.severity} ${first.kind}: ${first.message}\n${linkTo(first.link)}`);
  return { name, problem: { tag: "failure", type: "finding", message, detail: details.join("\n") } };
}

/** A suite for each conversation, with a test for each assertion and one for its findings. */
export function junitReport(result: CheckResult, linkTo: LinkTo): string {
  if (result.conversations.length === 0)
    return documentOf([{ name: "No conversation", cases: assertionCases(result, null, linkTo) }]);
  return documentOf(
    result.conversations.map(({ id, title }) => ({
      name: title || id,
      cases: [...assertionCases(result, id, linkTo), findingsCase(result, id, linkTo)],
    })),
  );
}

/** The report of a check that could not run. It takes the place of an earlier report, which may have passed. */
export function junitError(message: string): string {
  const problem = { tag: "error", type: "not-run", message, detail: message } as const;
  return documentOf([{ name: "context-lab check", cases: [{ name: "check", problem }] }]);
}
