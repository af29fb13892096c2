// An agent on the OpenAI SDK that sends only its last three turns, and so forgets the codeword.
//   context-lab capture --fixture -- node examples/openai-sdk.mjs
import OpenAI from "openai";
import { INSTRUCTIONS, PROMPTS, READ_NOTE, readNote, WINDOW } from "./task.mjs";

const client = new OpenAI();
const tools = [{ type: "function", function: READ_NOTE }];
const turns = [];

for (const prompt of PROMPTS) {
  const turn = [{ role: "user", content: prompt }];
  for (;;) {
    const messages = [{ role: "system", content: INSTRUCTIONS }, ...turns.slice(-WINDOW).flat(), ...turn];
    const reply = await client.chat.completions
      .stream({ model: process.env.MODEL ?? "gpt-4.1", messages, tools })
      .finalMessage();
    turn.push(reply);
    if (!reply.tool_calls?.length) break;
    for (const call of reply.tool_calls) {
      turn.push({ role: "tool", tool_call_id: call.id, content: readNote(JSON.parse(call.function.arguments)) });
    }
  }
  turns.push(turn);
  console.log(`> ${prompt}\n${turn.at(-1).content}`);
}
