import type { Json, StreamCodec } from "../codec.ts";
import { recordOr, recordsIn, textOr } from "../fields.ts";
import { DONE, errorIn, inPieces } from "./events.ts";

interface Call {
  id: string;
  name: string;
  input: string;
}

/** Fragments are keyed by `index`. Some compatible servers leave it out or repeat it, and tell calls apart by id. */
function addFragment(calls: Call[], latest: Map<unknown, Call>, fragment: Json): void {
  const id = textOr(fragment.id);
  let call = latest.get(fragment.index);
  if (!call || (id !== "" && call.id !== "" && id !== call.id)) {
    call = { id, name: "", input: "" };
    calls.push(call);
    latest.set(fragment.index, call);
  }
  const target = recordOr(fragment.function ?? fragment.custom);
  call.id ||= id;
  call.name ||= textOr(target.name);
  call.input += textOr(target.arguments ?? target.input);
}

export const chatStream: StreamCodec = {
  asks: { stream: true, stream_options: { include_usage: true } },

  read(events) {
    const choices = events.flatMap((event) => recordsIn(event.choices)).filter(({ index = 0 }) => index === 0);
    const deltas = choices.map(({ delta }) => recordOr(delta));
    const joined = (name: string): string | null => deltas.map((delta) => textOr(delta[name])).join("") || null;
    const calls: Call[] = [];
    const latest = new Map<unknown, Call>();
    for (const { tool_calls: listed, function_call: older } of deltas) {
      for (const fragment of older ? [{ id: recordOr(older).name, function: older }] : recordsIn(listed))
        addFragment(calls, latest, fragment);
    }
    const message = {
      role: "assistant",
      content: joined("content"),
      refusal: joined("refusal"),
      tool_calls: calls.map(({ id, name, input }) => ({ id, type: "function", function: { name, arguments: input } })),
    };
    const { usage } = events.findLast((event) => event.usage) ?? {};
    return {
      body:
        choices.length > 0 ? { id: events.find(({ id }) => id)?.id, choices: [{ index: 0, message }], usage } : null,
      error: errorIn(events.find(({ error }) => error) ?? {}),
      // Some compatible servers give no reason to finish, and some put usage in every chunk.
      complete:
        choices.some((choice) => choice.finish_reason) ||
        events.some((event) => event === DONE || (event.usage && recordsIn(event.choices).length === 0)),
    };
  },

  write({ choices, usage, ...head }, request) {
    const { message, finish_reason: finish } = recordsIn(choices)[0] ?? {};
    const { content, tool_calls: calls } = recordOr(message);
    const choice = (delta: Json, reason: unknown = null): Json => ({
      choices: [{ index: 0, delta, finish_reason: reason }],
    });
    const chunks = [
      choice({ role: "assistant", content: content === null ? null : "" }),
      ...(content ? inPieces(textOr(content)).map((piece) => choice({ content: piece })) : []),
      ...recordsIn(calls).map((call, index) => choice({ tool_calls: [{ index, ...call }] })),
      choice({}, finish),
      ...(recordOr(request.stream_options).include_usage ? [{ choices: [], usage }] : []),
    ];
    return [
      ...chunks.map((chunk) => JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk })),
      "[DONE]",
    ].map((data) => `data: ${data}\n\n`);
  },
};
