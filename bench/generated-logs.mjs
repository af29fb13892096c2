// Logs of any size, with the records that the two programs write. No two texts in one are the same.
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { prose } from "./support.mjs";

/** It stands in the first tool result, and nowhere else. */
export const EARLY_FACT = "the vault key is HERON-4417";

const timeOf = (count) => new Date(Date.UTC(2026, 0, 1) + count * 1000).toISOString();

function claudeCode() {
  let count = 0;
  const uuid = (number) => (number === 0 ? null : `00000000-0000-4000-8000-${String(number).padStart(12, "0")}`);
  const record = (type, more) => ({
    ...{ parentUuid: uuid(count), isSidechain: false, cwd: "/home/ada/shop", sessionId: "generated", type },
    ...{ uuid: uuid(++count), timestamp: timeOf(count), ...more },
  });
  const user = (content, more) => record("user", { message: { role: "user", content }, ...more });
  return {
    prompt: (text) => [user(text)],
    step({ id, thought, text, command, output, input }) {
      const usage = { input_tokens: 5, cache_read_input_tokens: input, output_tokens: 80 };
      const blocks = [
        { type: "thinking", thinking: thought, signature: `signature-${id}` },
        { type: "text", text },
        { type: "tool_use", id: `toolu_${id}`, name: "Bash", input: { command } },
      ];
      const message = { id: `msg_${id}`, role: "assistant", model: "claude-generated", usage };
      return [
        ...blocks.map((block) => record("assistant", { message: { ...message, content: [block] } })),
        user([{ type: "tool_result", tool_use_id: `toolu_${id}`, content: output }]),
      ];
    },
    compaction: (summary) => [
      record("system", { subtype: "compact_boundary", parentUuid: null }),
      user(summary, { isCompactSummary: true }),
    ],
  };
}

function codex() {
  let count = 0;
  const record = (type, payload) => ({ timestamp: timeOf(++count), type, payload });
  const item = (payload) => record("response_item", payload);
  const message = (role, type, text) => ({ type: "message", role, content: [{ type, text }] });
  return {
    prompt: (text) => [record("turn_context", { model: "gpt-generated" }), item(message("user", "input_text", text))],
    step: ({ id, thought, text, command, output, input }) => [
      item({ type: "reasoning", summary: [{ type: "summary_text", text: thought }], encrypted_content: `e${id}` }),
      item(message("assistant", "output_text", text)),
      item({ type: "function_call", call_id: `call_${id}`, name: "shell", arguments: JSON.stringify({ command }) }),
      item({ type: "function_call_output", call_id: `call_${id}`, output }),
      record("event_msg", {
        type: "token_count",
        info: { last_token_usage: { input_tokens: input, output_tokens: 80 }, total_token_usage: { total_tokens: id } },
      }),
    ],
    compaction: (summary) => [record("compacted", { replacement_history: [message("user", "input_text", summary)] })],
  };
}

/** `scale` multiplies the length of every text. A compaction comes whenever some 150,000 tokens are in force. */
function* linesOf({ bytes, program = "claudeCode", stepsPerTurn = 20, scale = 1 }) {
  const [write, words] = [{ claudeCode, codex }[program](), prose(8)];
  const text = (length) => words(Math.ceil(length * scale));
  for (let [id, written, held] = [0, 0, 0]; written < bytes; id++) {
    const output = `${id === 0 ? EARLY_FACT : id}\n${text([300, 1200, 12000, 600, 4000][id % 5])}`;
    const step = { id, output, thought: text(400), text: text(200), command: text(100) };
    held += Math.ceil(JSON.stringify(step).length / 3);
    const records = [
      ...(id % stepsPerTurn === 0 ? write.prompt(text(300)) : []),
      ...write.step({ ...step, input: 20_000 + held }),
      ...(held > 150_000 ? write.compaction(words(8000)) : []),
    ];
    if (held > 150_000) held = 0;
    const lines = records.map((record) => `${JSON.stringify(record)}\n`).join("");
    written += lines.length;
    yield lines;
  }
}

export function writeLog(path, shape) {
  return pipeline(linesOf(shape), createWriteStream(path));
}
