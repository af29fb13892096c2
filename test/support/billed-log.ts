import { ClaudeLog } from "./log-writers.ts";

/** For a million tokens, this model costs $2 in, $10 out, $0.20 read, and $2.50 or $4 written for five minutes or an hour. */
const MODEL = "claude-sonnet-5";

/** A Claude Code log whose replies have the usage that a test writes out. */
export class BilledLog extends ClaudeLog {
  private minutes = 0;

  add(type, more = {}) {
    const time = Date.UTC(2026, 2, 1) + this.minutes * 60_000 + this.records.length * 1000;
    return super.add(type, { timestamp: new Date(time).toISOString(), ...more });
  }

  wait(minutes) {
    this.minutes += minutes;
  }

  /** One line a block, each with the whole usage. `ttl` is null for a version that does not say how long its writes last. */
  billed(blocks, read, written, { output = 30, ttl = "1h", model = MODEL } = {}) {
    const usage = {
      ...{
        input_tokens: 0,
        output_tokens: output,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: written,
      },
      ...(ttl && { cache_creation: { [`ephemeral_${ttl}_input_tokens`]: written } }),
    };
    const id = `msg_${this.records.length}`;
    for (const block of typeof blocks === "string" ? [{ type: "text", text: blocks }] : blocks)
      this.add("assistant", { message: { id, role: "assistant", model, content: [block], usage } });
    return this.head;
  }

  /** A call that reads a file, and its result. */
  reads(path, content, read, written, options = {}) {
    const id = `call_${this.records.length}`;
    this.billed([{ type: "tool_use", id, name: "Read", input: { file_path: path } }], read, written, options);
    return this.result(id, content);
  }
}
