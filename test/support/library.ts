import { onTestFinished } from "vitest";
import { openLibrary } from "../../packages/sdk/src/library/lab.ts";
import { inRepository, scratchFolder } from "./scratch.ts";

/** The library's `open`, from source. The lab is closed when the running test ends. */
export async function openLab(options = { data: scratchFolder() }, environment = {}) {
  const installed = {
    version: "1.2.3",
    distFolder: inRepository("dist"),
    fixturesFolder: inRepository("fixtures"),
    environment,
  };
  const lab = await openLibrary(installed, options);
  onTestFinished(lab.close);
  return lab;
}

export const post = (body, more = {}) => ({ method: "POST", body, ...more });

/** Sends each prompt to the fixture, after the last `window` turns. Returns the turns. */
export async function talk(lab, prompts, window = prompts.length, turns = []) {
  for (const content of prompts) {
    const messages = [...turns.slice(-window).flat(), { role: "user", content }];
    const body = JSON.stringify({ model: "m", messages });
    const reply = await (await lab.fixtureFetch("https://model.test/v1/chat/completions", post(body))).json();
    turns.push([messages.at(-1), reply.choices[0].message]);
  }
  return turns;
}
