import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { openLab } from "@context-lab/test/library";
import { mockProvider, reply, said } from "@context-lab/test/mock-provider";
import { GoogleGenAI } from "@google/genai";
import { generateText, streamText } from "ai";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";

const apiKey = "none";
const model = "m";

// Each client takes a fetch and a base URL. It returns the function that sends a history, streamed or not, and gives the answer.

function openaiChat(fetch, base) {
  const { completions } = new OpenAI({ apiKey, fetch, baseURL: `${base}/v1` }).chat;
  return async (messages, streams) => {
    const asked = { model, messages };
    const { choices } = await (streams ? completions.stream(asked).finalChatCompletion() : completions.create(asked));
    return choices[0].message.content;
  };
}

function openaiResponses(fetch, base) {
  const { responses } = new OpenAI({ apiKey, fetch, baseURL: `${base}/v1` });
  return async (input, streams) => {
    const { output } = await (streams
      ? responses.stream({ model, input }).finalResponse()
      : responses.create({ model, input }));
    return output[0].content[0].text;
  };
}

function anthropic(fetch, baseURL) {
  const client = new Anthropic({ apiKey, authToken: null, fetch, baseURL }).messages;
  return async (messages, streams) => {
    const asked = { model, max_tokens: 99, messages };
    return (await (streams ? client.stream(asked).finalMessage() : client.create(asked))).content[0].text;
  };
}

function google(fetch, baseUrl) {
  const { models } = new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl, fetch } });
  return async (messages, streams) => {
    const contents = messages.map(({ role, content }) => ({
      role: role === "user" ? role : "model",
      parts: [{ text: content }],
    }));
    if (!streams) return (await models.generateContent({ model, contents })).text;
    let answer = "";
    for await (const { text = "" } of await models.generateContentStream({ model, contents })) answer += text;
    return answer;
  };
}

const aiSdk = (create) => (fetch, base) => async (messages, streams) => {
  const asked = { model: create({ apiKey, fetch, baseURL: `${base}/v1` })(model), messages, maxOutputTokens: 99 };
  return streams ? streamText(asked).text : (await generateText(asked)).text;
};

describe.each([
  ["OpenAI's SDK on Chat", openaiChat],
  ["OpenAI's SDK on Responses", openaiResponses],
  ["Anthropic's SDK", anthropic],
  ["Google's SDK", google],
  ["the AI SDK on OpenAI", aiSdk(createOpenAI)],
  ["the AI SDK on Anthropic", aiSdk(createAnthropic)],
])("%s", (_name, client) => {
  test.each([
    ["fetch", 2],
    ["fixtureFetch", 0],
  ])("is recorded through %s, streamed and not", async (name, reachingProvider) => {
    const mock = await mockProvider((call) => reply(call, said(["Saved port.", "port=6543"][call.number - 1])));
    const lab = await openLab();
    const ask = client(lab[name], mock.url);
    const messages = [{ role: "user", content: "remember port=6543" }];
    messages.push({ role: "assistant", content: await ask(messages, false) }, { role: "user", content: "recall port" });
    expect([messages[1].content, await ask(messages, true)]).toEqual(["Saved port.", "port=6543"]);
    expect(mock.calls).toHaveLength(reachingProvider);
    expect(await lab.list()).toMatchObject([{ turns: 2 }]);
    const { events, requests } = await lab.trace("latest", "port=6543");
    expect([events.length, ...requests.map(({ verdict }) => verdict)]).toEqual([2, "sent", "sent"]);
  });
});

test("the fixture holds what a response's id points to, and answers any other address itself", async () => {
  const [lab, mock] = [await openLab(), await mockProvider()];
  const { responses, models } = new OpenAI({ apiKey, fetch: lab.fixtureFetch, baseURL: `${mock.url}/v1` });
  const { id } = await responses.create({ model, input: "remember port=6543" });
  const { output_text } = await responses.create({ model, input: "recall port", previous_response_id: id });
  expect([output_text, (await models.list()).data[0].id]).toEqual(["port=6543", "fixture"]);
  expect([(await lab.fixtureFetch(`${mock.url}/anything`)).status, mock.calls]).toEqual([404, []]);
});
