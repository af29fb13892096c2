// An agent on the AI SDK that sends only its last three turns, and so forgets the codeword.
//   context-lab capture --fixture -- node examples/ai-sdk.mjs [openai | anthropic]
// On OpenAI it sends earlier replies as references, which the console shows as held by the provider.
import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { jsonSchema, stepCountIs, streamText, tool } from "ai";
import { INSTRUCTIONS, PROMPTS, READ_NOTE, readNote, WINDOW } from "./task.mjs";

const { MODEL } = process.env;
const model = process.argv[2] === "anthropic" ? anthropic(MODEL ?? "claude-sonnet-5-5") : openai(MODEL ?? "gpt-4.1");
const tools = {
  [READ_NOTE.name]: tool({
    description: READ_NOTE.description,
    inputSchema: jsonSchema(READ_NOTE.parameters),
    execute: readNote,
  }),
};
const turns = [];

for (const prompt of PROMPTS) {
  const asked = { role: "user", content: prompt };
  const messages = [...turns.slice(-WINDOW).flat(), asked];
  const result = streamText({
    model,
    system: INSTRUCTIONS,
    messages,
    tools,
    maxOutputTokens: 1024,
    stopWhen: stepCountIs(5),
  });
  console.log(`> ${prompt}\n${await result.text}`);
  turns.push([asked, ...(await result.response).messages]);
}
