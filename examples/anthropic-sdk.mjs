// An agent on the Anthropic SDK that sends only its last three turns, and so forgets the codeword.
//   context-lab capture --fixture -- node examples/anthropic-sdk.mjs
import Anthropic from "@anthropic-ai/sdk";
import { INSTRUCTIONS, PROMPTS, READ_NOTE, readNote, WINDOW } from "./task.mjs";

const client = new Anthropic();
const settings = {
  model: process.env.MODEL ?? "claude-sonnet-5-5",
  max_tokens: 1024,
  system: INSTRUCTIONS,
  tools: [{ name: READ_NOTE.name, description: READ_NOTE.description, input_schema: READ_NOTE.parameters }],
};
const turns = [];

for (const prompt of PROMPTS) {
  const turn = [{ role: "user", content: prompt }];
  for (;;) {
    const { content } = await client.messages
      .stream({ ...settings, messages: [...turns.slice(-WINDOW).flat(), ...turn] })
      .finalMessage();
    // Thinking is bound to all that came before it, which a sliding window changes.
    turn.push({ role: "assistant", content: content.filter(({ type }) => !type.endsWith("thinking")) });
    const calls = content.filter(({ type }) => type === "tool_use");
    if (calls.length === 0) break;
    turn.push({
      role: "user",
      content: calls.map(({ id, input }) => ({ type: "tool_result", tool_use_id: id, content: readNote(input) })),
    });
  }
  turns.push(turn);
  console.log(
    `> ${prompt}\n${turn
      .at(-1)
      .content.map(({ text }) => text)
      .join("")}`,
  );
}
