import { replay, runTurn, sendSignal } from "@context-lab/lab";
import { calls, replyBody, requestBody, result, says, user } from "@context-lab/test/client-bodies";
import { anew } from "@context-lab/test/derived";
import { counted, found, importText, named, talk } from "@context-lab/test/diagnosed";
import { converse, openRuntime } from "@context-lab/test/harness";
import { ClaudeLog, jsonLines, use } from "@context-lab/test/log-writers";
import { openRecorder } from "@context-lab/test/recorder";
import { describe, expect, test, vi } from "vitest";
import { listFindings } from "../conversation/reports.ts";
import { trace } from "../trace/trace.ts";
import { requestFiles } from "../workspace/files.ts";
import { listDrops, listLosses } from "./losses.ts";

const marked = ({ text, gone }) =>
  gone.reduceRight((all, { start, end }) => `${all.slice(0, start)}[${all.slice(start, end)}]${all.slice(end)}`, text);
const told = (losses) =>
  losses.map((loss) => [`${loss.kind}: ${marked(loss)}`, loss.later].filter(Boolean).join(" / "));
const FILE = Array.from({ length: 20 }, (_, at) => `${at + 1}→export const rateOfRegion${at} = lookUp(${at});`).join(
  "\n",
);

function act(log, tool, input, output) {
  const id = `call_${log.records.length}`;
  log.reply([use(id, tool, input)]);
  log.result(id, output);
}

async function logged(write) {
  const runtime = await openRuntime();
  const log = new ClaudeLog({ cwd: "/home/a/shop" });
  write(log);
  const id = await importText(runtime, "shop.jsonl", jsonLines(log.records));
  const rounds = (await runtime.diagnoses.memo(id).sight()).map(({ summary }) => summary.id);
  return { runtime, id, rounds, drops: await listDrops(runtime, id), losses: await listLosses(runtime, id) };
}

const summarised = (prompt, summary, next = "Go on.") =>
  logged((log) => {
    log.turn(prompt, "Noted.");
    log.compact(summary);
    log.turn(next, "Yes.");
  });

describe("a sentence", () => {
  test.each([
    ["Ask Ann about the EU plan.", "Planning goes on in the queue.", ["prompt: Ask [Ann] about the [EU] plan."]],
    ["Ask Ann about the PR.", "Ann's PRs wait.", []],
    ["Use Node 18 and Python 3.11.", "Node v18, Python 3.11.4.", []],
    ["Das kostet 1.500 Euro, mal 0,75.", "It costs 1500 euros, times 0.75.", []],
    ["Der Satz ist 0,75.", "The rate is 0.5.", ["prompt: Der Satz ist [0,75]."]],
    ["Fix the 2 tests on lines 40,41.", "Both tests, on lines 40 and 41, are fixed.", []],
    ["Keep going. I don't know why it fails.", "The cart has a bug.", []],
    ["Keep going, but never rebase.", "The cart has a bug.", ["prompt: Keep [going], but never [rebase]."]],
    ["Ask Ines about port 7311.", "Ines knows the port.", ["prompt: Ask Ines about port [7311]."]],
    ["Send 1,200 rows of /home/a/shop/db/seed.sql.", "1200 lines from db/seed.sql go out.", []],
    ["Please repair the importer.", "The loader is being fixed.", []],
    ["Never push to main.", "Work goes on.", ["prompt: Never [push] to [main]."]],
    ["Do not use mocks.", "Mocking is ruled out.", []],
    [
      "不要使用模拟数据。端口是7311。",
      "正在修改购物车。",
      [expect.stringMatching(/\[模拟]\[数据]/), "prompt: 端口是[7311]。"],
    ],
  ])("%j after the summary %j", async (prompt, summary, wanted) => {
    expect(told((await summarised(prompt, summary)).losses)).toEqual(wanted);
  });

  test("whose number is left only inside another is lost, and is traced with its neighbour", async () => {
    const { losses } = await summarised("Use port 7311 there.", "Build 173115 is green.");
    expect(losses).toMatchObject([{ text: "Use port 7311 there.", trace: "port 7311" }]);
  });

  test("that a summary may have translated is unknown", async () => {
    const { drops } = await summarised("不要使用模拟数据。", "The user wants real data, and no fakes.");
    expect(drops).toMatchObject([
      { losses: [], unknown: [{ reason: expect.stringMatching(/another language/), items: [{ kind: "prompt" }] }] },
    ]);
  });

  test("that one summary keeps is lost in the next", async () => {
    const { drops, rounds } = await logged((log) => {
      log.turn("Use port 7311.", "Noted.");
      log.compact("The port is 7311.");
      log.turn("Go on.", "Yes.");
      log.compact("Work goes on.");
      log.turn("And on.", "Yes.");
    });
    expect(drops).toMatchObject([
      { losses: [] },
      { losses: [{ text: "Use port 7311.", turn: 1, request: rounds[2] }] },
    ]);
  });

  test("that was typed while the agent was busy counts", async () => {
    const { losses } = await logged((log) => {
      log.user("Start.");
      log.step("done");
      log.records.push({ type: "queue-operation", operation: "enqueue", content: "Use port 7311." });
      log.records.push({ type: "queue-operation", operation: "remove" });
      log.reply("Noted.");
      log.compact("Work goes on.");
      log.turn("Go on.", "Yes.");
    });
    expect(told(losses)).toEqual(["prompt: Use port [7311]."]);
  });

  test("that a rewind took is no loss", async () => {
    const { drops } = await logged((log) => {
      const head = log.turn("Start.", "Yes.");
      log.turn("Use port 7311.", "Noted.");
      log.head = head;
      log.turn("Use another.", "Noted.");
    });
    expect(drops).toEqual([]);
  });

  test("of a long text is listed among a few, with a constraint first, and the rest are counted", async () => {
    const plan = Array.from({ length: 30 }, (_, at) => `- Move table ${1000 + at}.`).join("\n");
    const [{ losses, more }] = (await summarised(`${plan}\nNever drop a column.`, "Work goes on.")).drops;
    expect([losses.length, more, losses[0].text]).toEqual([8, 23, "Never drop a column."]);
  });
});

describe("how it mattered", () => {
  test.each([
    ["Which port does the replica use?", "asked in turn 2: “Which port does the replica use?”"],
    ["Which tests are slow?", null],
  ])("the person goes on with %j", async (next, later) => {
    expect((await summarised("The replica is on port 7311.", "Work goes on.", next)).losses).toMatchObject([{ later }]);
  });

  test("the person says it again, and so it is back", async () => {
    const { losses, rounds } = await logged((log) => {
      log.turn("Never push to main.", "Noted.");
      log.compact("Work goes on.");
      log.turn("Go on.", "Done.");
      log.turn("I said never push to main!", "Sorry.");
    });
    expect(losses).toMatchObject([
      { later: expect.stringMatching(/^said again in turn 3/), back: { request: rounds[2], whole: true } },
    ]);
  });

  test("files, paths and values, the most telling first, and the finding quotes them", async () => {
    const file = (name) => ({ file_path: `/home/a/shop/${name}` });
    const { runtime, id, losses, rounds } = await logged((log) => {
      log.user("Leave legacy/rates.py alone.");
      act(log, "Read", file("tax.ts"), FILE);
      act(log, "Read", file("old.ts"), FILE.replaceAll("rate", "fee"));
      act(log, "Bash", { command: "ps" }, "server 48213\nworker 48377");
      log.reply("Noted.");
      log.compact(`Work goes on in tax.ts, which has ${FILE.split("\n")[10]}`);
      log.user("Go on.");
      act(log, "Read", file("tax.ts"), FILE);
      act(log, "Read", { ...file("old.ts"), offset: 400, limit: 1 }, "400→the end of quite another part");
      act(log, "Bash", { command: "pgrep server" }, "48213");
      act(log, "Bash", { command: "kill 48213" }, "");
      act(log, "Edit", { ...file("legacy/rates.py"), old_string: "a", new_string: "b" }, "Updated.");
      log.reply("Done.");
    });
    expect(told(losses)).toEqual([
      "prompt: Leave [legacy/rates.py] alone. / the agent edited rates.py in request 9",
      expect.stringMatching(/^file: tax\.ts \/ read again in request 5, \d{3} tokens$/),
      "value: [48213] / found again by Bash “pgrep server”, then used in request 8 (Bash)",
      "file: old.ts",
    ]);
    expect(losses.map(({ back }) => back && [rounds.indexOf(back.request) + 1, back.whole])).toEqual([
      [10, false],
      [6, true],
      [8, true],
      null,
    ]);
    const { message } = (await listFindings(runtime, id)).find(({ kind }) => kind === "compaction");
    expect(message).toMatch(/ Lost: “Leave legacy\/rates\.py alone\.”; the text of tax\.ts; 48213; and 1 more\.$/);
  });

  test("an edit that failed is not told", async () => {
    const { losses } = await logged((log) => {
      log.turn("Leave legacy/rates.py alone.", "Noted.");
      log.compact("Work goes on.");
      log.user("Go on.");
      log.reply([use("e", "Edit", { file_path: "legacy/rates.py", old_string: "a", new_string: "b" })]);
      log.user([{ type: "tool_result", tool_use_id: "e", content: "Denied.", is_error: true }]);
      log.reply("Oh.");
    });
    expect(losses[0].later).toBe("the agent used legacy/rates.py in request 2 (Edit)");
  });
});

test.each([
  [1050, [6, 5, 4, 3, 2, 1], []],
  [4000, [1], [6, 5, 4, 3, 2]],
])(
  "invariant 10: with %i tokens counted after a summary, the files %j are lost and %j unknown",
  async (input, lost, unknown) => {
    const { runtime, rounds, drops } = await logged((log) => {
      log.user("Read them.");
      for (let at = 1; at <= 6; at++) act(log, "Read", { file_path: `f${at}.ts` }, FILE.replaceAll("rate", `f${at}`));
      log.reply("Done.");
      log.compact("Work goes on.");
      log.turn("Go on.", "Yes.", { input });
    });
    const numbers = (losses) => losses.map(({ text }) => Number(text[1])).reverse();
    expect(numbers(drops[0].losses)).toEqual(lost);
    expect(numbers(drops[0].unknown.flatMap(({ items }) => items))).toEqual(unknown);
    const { items } = await requestFiles(runtime, rounds.at(-1));
    const onMap = (isDoubted) => items.filter(({ doubt }) => Boolean(doubt) === isDoubted).map(({ path }) => path);
    expect(onMap(false)).toEqual(lost.toReversed().map((at) => `f${at}.ts`));
    expect(onMap(true)).toEqual(unknown.toReversed().map((at) => `f${at}.ts`));
  },
);

describe("a file is lost just where the workspace map has it gone", () => {
  const read = (path, text = FILE) => ["Read", { file_path: `/home/a/shop/${path}` }, text];
  const shell = (command, output) => ["Bash", { command }, output];
  const OTHER = FILE.replaceAll("rateOf", "taxOf");
  test.each([
    ["the second of two commands", [shell("cat a.ts && cat b.ts", `${FILE}\n${OTHER}`)], [], ["a.ts", "b.ts"]],
    ["a read that failed", [shell("cat a.ts", "cat: a.ts: No such file or directory")], [], []],
    ["a read in another folder", [shell("cd src", ""), shell("cat a.ts", FILE)], [], ["src/a.ts"]],
    ["a namesake that stays", [read("a.ts")], [shell("cd src && cat a.ts", OTHER)], ["a.ts"]],
    ["a stub that stays", [read("a.ts")], [read("a.ts", "File unchanged since last read.")], ["a.ts"]],
    ["a whole write that stays", [read("a.ts")], [["Write", { file_path: "a.ts", content: OTHER }, "Done."]], []],
  ])("%s", async (_, dropped, kept, lost) => {
    const { runtime, rounds, losses } = await logged((log) => {
      log.user("Look.");
      for (const step of dropped) act(log, ...step);
      const keptFrom = log.user("More.");
      for (const step of kept) act(log, ...step);
      log.compact("Work goes on.", keptFrom);
      log.turn("Go on.", "Yes.");
    });
    const { items } = await requestFiles(runtime, rounds.at(-1));
    expect(losses.filter(({ kind }) => kind === "file").map(({ text }) => text)).toEqual(lost);
    expect(items.filter(({ state }) => state === "gone").map(({ path }) => path)).toEqual(lost);
  });
});

describe("in a capture", () => {
  const dropsFrom = async (recorder, request) => listDrops(recorder.runtime, await recorder.home(request));
  const RULES =
    "<system-reminder>\nContents of /home/a/shop/api/CLAUDE.md:\n\n- Prices are in `Cents`.\n- Never skip the linter.\n</system-reminder>";

  test("a window loses a fact only when the reply that repeats it has gone too", async () => {
    const recorder = await openRecorder();
    const script = [user("The gate is 4217."), says("Noted."), user("Say it."), says("It is 4217."), ...talk(3, 5)];
    const ids = await recorder.play(
      script,
      (before) => before.slice(-5),
      () => named(),
    );
    const losses = (await dropsFrom(recorder, ids[0])).flatMap((drop) => drop.losses);
    expect(losses).toMatchObject([{ text: "The gate is 4217.", request: ids[4] }]);
  });

  test("a plain statement is lost in a window, though the question has some of its words", async () => {
    const recorder = await openRecorder();
    const script = [user("My favourite colour is teal."), says("Noted."), ...talk(2, 2)];
    await recorder.play(script, undefined, () => named());
    const id = await recorder.call(
      [...script.slice(2), user("What is my favourite colour?")],
      says("No idea."),
      named(),
    );
    const [{ cause, losses }] = await dropsFrom(recorder, id);
    expect([cause, told(losses)]).toEqual(["window", [expect.stringMatching(/is \[teal]\. \/ asked in turn 3/)]]);
  });

  test("a cleared result loses its code", async () => {
    const recorder = await openRecorder();
    const script = [user("Look."), calls("a"), result("a", "voucher KT-1930"), says("Found."), ...talk(2, 2)];
    const clear = (before) => (before.length > 3 ? before.with(2, result("a", "[cleared]")) : before);
    const [id] = await recorder.play(script, clear, () => named());
    expect(await dropsFrom(recorder, id)).toMatchObject([
      { cause: "cleared", losses: [{ kind: "value", text: "KT-1930", restorable: true }] },
    ]);
  });

  test("a rule file that a summary takes is lost rule by rule, until it is given again", async () => {
    const recorder = await openRecorder("anthropic-messages");
    await recorder.play([user(RULES), user("Start."), says("Yes."), ...talk(2, 2)], undefined, () => named());
    const after = [user("Summary of the conversation so far: invoice 2 was filed."), user("Go on.")];
    const id = await recorder.call(after, says("Yes."), named());
    const again = await recorder.call([...after, says("Yes."), user(RULES), user("More.")], says("Yes."), named());
    const [{ losses }] = await dropsFrom(recorder, id);
    expect(told(losses)).toEqual(["rule: Never [skip] the [linter].", "rule: Prices are in `[Cents]`."]);
    expect(losses[0]).toMatchObject({ source: "/home/a/shop/api/CLAUDE.md", back: { request: again, whole: true } });
    expect((await found(recorder, id, "compaction"))[0].message).toContain("“Never skip the linter.”");
  });

  test("invariant 10: a rule is unknown where the log lacks the instructions", async () => {
    const { drops } = await logged((log) => {
      log.user(RULES, { isMeta: true });
      log.turn("Start.", "Yes.");
      log.compact("Work goes on.");
      log.turn("Go on.", "Yes.");
    });
    expect(drops).toMatchObject([
      { losses: [], unknown: [{ items: [{ kind: "rule" }, { kind: "rule" }] }], unrecorded: ["instructions"] },
    ]);
  });

  test.each([
    [/encrypted/, (body) => body.input.unshift({ type: "compaction", encrypted_content: "sealed" })],
    [/never captured/, (body) => Object.assign(body, { previous_response_id: "resp_elsewhere" })],
  ])("invariant 10: nothing is lost behind what is %s", async (reason, hide) => {
    const recorder = await openRecorder("openai-responses");
    await recorder.play([user("The gate is 4217."), says("Noted."), ...talk(2, 2)], undefined, () => named());
    const body = requestBody(recorder.format, [user("Go on.")]);
    hide(body);
    const id = await recorder.end(await recorder.save(body, named()), counted(recorder.format, says("Yes."), 0));
    const [{ losses, unknown }] = await dropsFrom(recorder, id);
    expect([losses, unknown[0].reason, unknown[0].items[0].text]).toEqual([
      [],
      expect.stringMatching(reason),
      "The gate is 4217.",
    ]);
  });

  test("invariant 10: what a provider cleared is in the bytes, and so only unknown", async () => {
    const recorder = await openRecorder("anthropic-messages");
    const { format } = recorder;
    const script = [user("Read."), calls("a"), result("a", "code KT-1930"), calls("b"), result("b", "code KT-2040")];
    await recorder.call(
      script.slice(0, 3),
      { ...replyBody(format, script[3]), ...counted(format, script[3], 900) },
      named(),
    );
    const edits = [{ type: "clear_tool_uses_20250919", cleared_tool_uses: 1, cleared_input_tokens: 400 }];
    const reply = { ...counted(format, says("Done."), 600), context_management: { applied_edits: edits } };
    expect(await dropsFrom(recorder, await recorder.call(script, reply, named()))).toMatchObject([
      { cause: "provider", losses: [], unknown: [{ items: [{ text: "KT-1930", restorable: false }] }] },
    ]);
  });

  test("a new request costs its own work, and a new process reads no event for what is kept", async () => {
    const recorder = await openRecorder();
    const { runtime } = recorder;
    const script = talk(1001, 1021);
    const [first] = await recorder.play(
      script.slice(0, -2),
      (before) => before.slice(-5),
      () => named(),
    );
    const id = await recorder.home(first);
    expect(await listLosses(runtime, id)).toHaveLength(17);
    const search = vi.spyOn(runtime.diagnoses.memo(id).bodies, "search");
    await recorder.call(script.slice(-6, -1), script.at(-1), named());
    const losses = await listLosses(runtime, id);
    expect([losses.length, search.mock.calls.length]).toEqual([18, 1]);

    await runtime.diagnoses.memo(id).saved();
    const restarted = anew(runtime);
    expect(await listLosses(restarted, id)).toEqual(losses);
    expect(restarted.diagnoses.memo(id).events.leading.length).toBeLessThan(5);
  });
});

describe("in a lab", () => {
  test("a selection loses the codeword, its trace puts it back, and a later turn has it again", async () => {
    const runtime = await openRuntime();
    const { id } = await converse(runtime, "remember codeword=amber", "remember tea=green");
    await runTurn(runtime, id, { text: "what is the codeword?", selection: { recent: 1 } });
    const [{ cause, losses }] = await listDrops(runtime, id);
    expect([cause, told(losses)]).toEqual([
      "selection",
      ["prompt: remember codeword=[amber] / asked in turn 3: “what is the codeword?”"],
    ]);
    const { remedy } = await trace(runtime, id, losses[0].trace, losses[0].request);
    expect((await replay(runtime, remedy.request, { selection: remedy.selection })).answer).toBe("codeword=amber");
    await runTurn(runtime, id, { text: "and now?" });
    expect(await listLosses(runtime, id)).toMatchObject([{ back: { whole: true } }]);
  });

  test("a signal is lost with its turn, and not while it waits", async () => {
    const runtime = await openRuntime();
    const { id } = await converse(runtime, "hello");
    await sendSignal(runtime, id, { kind: "steer", text: "Use port 7311." });
    await runTurn(runtime, id, { text: "go" });
    expect(await listLosses(runtime, id)).toEqual([]);
    await runTurn(runtime, id, { text: "more", selection: { turns: [1] } });
    expect(told(await listLosses(runtime, id))).toEqual(["prompt: Use port [7311]."]);
  });
});
