// 200 rules against the 500 requests of an agent that sends its whole history, and against as many in an agent and its sub-agents.
import { execFile } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../scripts/shell.mjs";
import { prose, timed } from "./support.mjs";

const RULES = 200;
const text = prose(7);
const rules = Array.from(
  { length: RULES },
  () =>
    `${text(80)
      .replace(/\.?\s+/g, " ")
      .trim()} **${text(12).replace(/\W/g, "")}**.`,
);
const fileOf = (lines) => `# Rules\n\n${lines.map((line) => `- ${line}`).join("\n")}\n`;
/** The agent has half of the rules as they are, and a quarter in an older form. A rule that is missing costs most. */
const SENT = fileOf([
  ...rules.slice(0, 100),
  ...rules.slice(100, 150).map((rule) => rule.replace(/ \w+ /, " formerly ")),
]);

function writeCalls(path, count, headers) {
  const system = `${text(10_000)}\n\n${SENT}`;
  const messages = [{ role: "user", content: text(200) }];
  for (let step = 1; step <= count; step++) {
    const reply = { role: "assistant", content: [{ type: "text", text: text(200) }] };
    const requestBody = JSON.stringify({ model: "small-1", max_tokens: 100, system, messages });
    const responseBody = JSON.stringify({ id: text(30), type: "message", ...reply });
    const requestHeaders = { "content-type": "application/json", "x-claude-code-session-id": "s", ...headers };
    const call = { method: "POST", path: "/v1/messages", requestHeaders, requestBody, status: 200, responseBody };
    appendFileSync(path, `${JSON.stringify(call)}\n`);
    messages.push(reply, { role: "user", content: text(1000) });
  }
}

function command(data, ...args) {
  const line = [join(ROOT, "dist/cli.js"), "--data", data, "--json", ...args];
  return new Promise((resolve, reject) =>
    execFile(process.execPath, line, { maxBuffer: 2 ** 28 }, (error, stdout) =>
      error && error.code !== 1 ? reject(error) : resolve(JSON.parse(stdout)),
    ),
  );
}

async function figuresOf(name, folder, write) {
  const [calls, data, file] = ["calls.jsonl", "data", "RULES.md"].map((each) => join(folder, `${name}-${each}`));
  write(calls);
  writeFileSync(file, fileOf(rules));
  await command(data, "import", calls);
  const traced = await timed(async () => {
    const { readers } = await command(data, "trace", "latest", "--file", file);
    const requests = readers.flatMap((reader) => reader.requests).length;
    const changed = readers[0].runs.filter(([{ variant }]) => variant !== null).length;
    if (requests !== 500 || changed !== 50)
      throw new Error(`The trace has ${requests} requests and ${changed} changed rules.`);
  });
  const checked = await timed(async () => {
    const held = (await command(data, "check", "latest", "--expect-file", file)).assertions.filter(({ ok }) => ok);
    if (held.length !== 100) throw new Error(`${held.length} rules held.`);
  });
  return [
    { name: `${name}: trace --file`, value: traced / 1000, unit: "s", atMost: 10 },
    { name: `${name}: check --expect-file`, value: checked / 1000, unit: "s", atMost: 20 },
  ];
}

export async function ruleFiles() {
  const folder = mkdtempSync(join(tmpdir(), "context-lab-rules-"));
  try {
    const alone = await figuresOf("one agent", folder, (path) => writeCalls(path, 500, {}));
    const family = await figuresOf("49 sub-agents", folder, (path) => {
      writeCalls(path, 10, {});
      for (let agent = 1; agent < 50; agent++) writeCalls(path, 10, { "x-claude-code-agent-id": `a${agent}` });
    });
    return [...alone, ...family];
  } finally {
    rmSync(folder, { recursive: true });
  }
}
