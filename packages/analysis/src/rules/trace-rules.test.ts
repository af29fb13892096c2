import { calls, requestBody, result, says, user } from "@context-lab/test/client-bodies";
import { importBody, named, talk } from "@context-lab/test/diagnosed";
import { openRuntime } from "@context-lab/test/harness";
import { openRecorder } from "@context-lab/test/recorder";
import { expect, test } from "vitest";
import { listRuleFiles } from "./rule-files.ts";
import { RuleTrace, ruleStateOf } from "./shapes.ts";
import { traceRules } from "./trace-rules.ts";

const list = (...rules) => `# Shop\n\n${rules.map((rule) => `- ${rule}`).join("\n")}\n`;
const KEPT = ["Keep money in **whole pence**.", "Run the linter before you finish."];
const OLD = list(...KEPT, "Indent with four spaces.");
const NEW = list(...KEPT, "Indent with two spaces.");
const SESSION = { "x-claude-code-session-id": "s" };

const reminder = (text, path = "/shop/CLAUDE.md") =>
  user(
    `<system-reminder>\nContents of ${path} (project instructions, checked into the codebase):\n\n${text}</system-reminder>`,
  );

/** For each rule, the state of each request. */
const statesOf = ({ runs }) =>
  runs.map((own) => own.flatMap((run) => Array(run.to - run.from + 1).fill(ruleStateOf(run))).join(" "));

async function traced(recorder, request, file) {
  return RuleTrace.parse(await traceRules(recorder.runtime, await recorder.home(request), file));
}

test("it shows the sub-agent that never got the rules, and leaves out the call for a title", async () => {
  const recorder = await openRecorder("anthropic-messages");
  const as = (agent) => ({ headers: { ...SESSION, "x-claude-code-agent-id": agent } });
  const id = await recorder.call([reminder(NEW), user("Delegate it.")], says("Will do."), { headers: SESSION });
  const title = { headers: SESSION, system: "Generate a short title for this conversation.", tools: [] };
  await recorder.call([user("Delegate it.")], says("Delegation"), title);
  await recorder.call([reminder(NEW), user("Find the tax.")], says("Found."), as("a"));
  const without = await recorder.call([user("Find the rate.")], says("Found."), as("b"));
  const { readers, notes } = await traced(recorder, id, NEW);
  expect(readers.map(statesOf)).toEqual([Array(3).fill("sent"), Array(3).fill("sent"), Array(3).fill("not-sent")]);
  expect(notes).toMatchObject([
    { kind: "never-sent", request: without, message: "The sub-agent “Find the rate.” never got the rules." },
  ]);
  const files = await listRuleFiles(recorder.runtime, await recorder.home(id));
  expect(files).toMatchObject([{ name: "/shop/CLAUDE.md", text: expect.stringContaining("two spaces") }]);
});

test("a changed file is first sent in its old form, then in both, and at last in the new", async () => {
  const recorder = await openRecorder("anthropic-messages");
  const options = { headers: SESSION };
  const first = [reminder(OLD), ...talk(1, 1)];
  const id = await recorder.call(first.slice(0, -1), first.at(-1), options);
  const second = [reminder(NEW), ...talk(2, 2)];
  await recorder.call([...first, ...second.slice(0, -1)], second.at(-1), options);
  await recorder.call([...second, user("And now?")], says("Done."), options);
  const { readers, notes } = await traced(recorder, id, NEW);
  expect(statesOf(readers[0])).toEqual(["sent sent sent", "sent sent sent", "other-form both-forms sent"]);
  expect(notes.map(({ message }) => message)).toEqual([
    "The agent got both “Indent with two spaces.” and “Indent with four spaces.” in request 2.",
    "The agent got two versions of the file in request 2.",
    "The agent got “Indent with four spaces.” in place of “Indent with two spaces.” in request 1.",
  ]);
  expect(statesOf((await traced(recorder, id, OLD)).readers[0])[2]).toBe("sent both-forms other-form");
});

test("a version that only lacks a rule is a second version too", async () => {
  const recorder = await openRecorder("anthropic-messages");
  const messages = [reminder(list(...KEPT)), ...talk(1, 1), reminder(NEW), user("Go on.")];
  const { notes } = await traced(recorder, await recorder.call(messages, says("Yes."), { headers: SESSION }), NEW);
  expect(notes.map(({ kind }) => kind)).toEqual(["two-versions"]);
});

test("an old form in plain instructions is found beside a numbered read of the new file", async () => {
  const recorder = await openRecorder();
  const listing = NEW.split("\n").map((line, at) => `${String(at + 1).padStart(6)}\t${line}`);
  const script = [user("Read the rules."), calls("a"), result("a", listing.join("\n")), says("Read.")];
  const [id] = await recorder.play(script, undefined, () => ({ ...named(), system: OLD }));
  expect(statesOf((await traced(recorder, id, NEW)).readers[0])[2]).toBe("other-form both-forms");
});

test.each([
  ["Use port 6543", "Use port 65432", "other-form"],
  ["Always use tabs in Go.", "Do not always use tabs in Go.", "other-form"],
  ["Always use tabs in Go.", "Always use tabs in Go.\n\nDo not always use tabs in Go.", "both-forms"],
  ["Never push to main", "Never push to main unless asked", "other-form"],
  ["Never push to main.", "Never push to main on a Friday, or before a holiday, or late at night.", "not-sent"],
  ["Run the tests before you commit.", "Read the file before you edit it.", "not-sent"],
])("the rule %j beside the instruction %j is %s", async (rule, system, state) => {
  const recorder = await openRecorder();
  const id = await recorder.call([user("Go.")], says("Yes."), { system });
  expect(statesOf((await traced(recorder, id, rule)).readers[0])).toEqual([state]);
});

test("rules that are like one another, split otherwise or repeated by the model are no other forms", async () => {
  const recorder = await openRecorder();
  const file = list("Use tabs in Go files.", "Use tabs in Make files.", "Ask first. Then wait for the answer.");
  const system = "Rules: Use tabs in Go files.\n\nUse tabs in Make files. Ask first. Then wait for the answer.";
  const script = [user("Go."), says("I use tabs in all Go files."), ...talk(2, 2)];
  const [id] = await recorder.play(script, undefined, () => ({ ...named(), system }));
  expect((await traced(recorder, id, file)).notes).toEqual([]);
});

test("a rule that a window drops is told with its request", async () => {
  const recorder = await openRecorder();
  const script = [user(NEW), says("Noted."), ...talk(2, 3)];
  const [id] = await recorder.play(
    script,
    (before) => before.slice(-3),
    () => named(),
  );
  const { notes } = await traced(recorder, id, NEW);
  expect(notes).toMatchObject([{ kind: "dropped", message: "The agent lost the rules at request 3." }]);
});

test("a transcript without its instructions cannot show that a rule was missing", async () => {
  const runtime = await openRuntime();
  const id = await importBody(
    runtime,
    requestBody("openai-chat", [...talk(1, 1), user(KEPT[0]), says("Yes.")], { system: null }),
  );
  const { readers, notes } = await traceRules(runtime, id, list(...KEPT));
  expect(statesOf(readers[0])).toEqual(["unknown sent", "unknown unknown"]);
  expect(notes.map(({ kind }) => kind)).toEqual(["unknown"]);
  await expect(traceRules(runtime, id, "# Only a heading")).rejects.toThrow("has no rules");
});
