import { folderWith } from "@context-lab/test/documents";
import { converse, openRuntime } from "@context-lab/test/harness";
import { bodyOf, read, runLines } from "@context-lab/test/tools";
import { expect, test } from "vitest";
import { deleteAgent, findAgentFile, listAgents, saveAgent } from "./agent.ts";

const SKILLS = {
  "skills/tides/SKILL.md": "\ufeff---\r\ndescription: Reads tide tables\r\n---\r\nMind the datum.\r\n",
  "skills/bare/SKILL.md": "No front matter.",
  "skills/mute/SKILL.md": "---\nname: mute\n---\n",
};
const YAML = "instructions: Be terse.\ntools: [react.read]\nskills: [tides]\nroundLimit: 3\n";

test("an agent sets the front, the tools and the round limit, and a skill's body comes only when read", async () => {
  const runtime = await openRuntime(folderWith(SKILLS));
  const { id } = await converse(runtime);
  await saveAgent(runtime, "terse", YAML);
  const { requests, texts } = await runLines(runtime, id, [read("sk:tides"), "js 1"], { agent: "terse" });
  const first = await bodyOf(runtime, requests[0]);
  expect(first).toMatch(/Be terse.*Reads tide tables/);
  expect(first).not.toMatch(/datum|code_run/);
  expect(texts).toEqual(["Mind the datum.", expect.stringMatching(/No tool named code.run.*react.read/)]);
  const long = await runLines(runtime, id, Array(3).fill(read("sk:tides")));
  expect(long).toMatchObject({ status: "failed", error: expect.stringContaining("limit of 3 rounds") });
});

test("a turn records its agent's version, which can still be read after an edit", async () => {
  const runtime = await openRuntime(folderWith(SKILLS));
  const { id } = await converse(runtime);
  const { agent: used } = (await runLines(runtime, id, ["go"])).last;
  const { version } = await saveAgent(runtime, "default", YAML);
  expect((await saveAgent(runtime, "default", `\ufeff${YAML.replaceAll("\n", "\r\n")}`)).version).toBe(version);
  expect((await runLines(runtime, id, ["go"])).last.agent).toEqual({ name: "default", version });
  expect((await findAgentFile(runtime, "default", used.version)).yaml).toContain("assistant in Context Lab");
});

test("a deleted agent runs no more turns, and the version that a turn used can still be read", async () => {
  const runtime = await openRuntime(folderWith(SKILLS));
  const { id } = await converse(runtime);
  const { version } = await saveAgent(runtime, "terse", YAML);
  await runLines(runtime, id, ["go"], { agent: "terse" });
  await deleteAgent(runtime, "terse");
  expect((await findAgentFile(runtime, "terse", version)).yaml).toBe(YAML);
  await expect(runLines(runtime, id, ["go"])).rejects.toThrow("No agent is named terse. There are: default.");
  await expect(deleteAgent(runtime, "terse")).rejects.toThrow("No agent is named terse");
});

test("deleting an edited default brings back the built-in one", async () => {
  const runtime = await openRuntime(folderWith(SKILLS));
  const builtIn = await listAgents(runtime);
  await saveAgent(runtime, "default", YAML);
  await deleteAgent(runtime, "default");
  expect(await listAgents(runtime)).toEqual(builtIn);
});

test("an agent that could not run is refused with its cause, and not saved", async () => {
  const runtime = await openRuntime(folderWith(SKILLS));
  for (const [line, cause] of [
    ["tools: [", /not valid YAML/],
    ["tool: []", /tool/],
    ["tools: [shell]", /shell.*The tools are: react.read/],
    ["skills: [absent]", /no skill absent.*tides/],
    ["skills: [../tides]", /skill's name/],
    ["skills: [bare]", /must open with YAML/],
    ["skills: [mute]", /description/],
    ["roundLimit: 0", /roundLimit/],
    ["model: other", /other.*fixture/],
  ]) {
    const error = await saveAgent(runtime, "trial", `instructions: Help.\n${line}`).catch((thrown) => thrown);
    expect(error, line).toMatchObject({ code: "invalid-input", message: expect.stringMatching(cause) });
    expect(error.message).not.toContain(runtime.folder);
  }
  await expect(saveAgent(runtime, "A b", YAML)).rejects.toThrow(/small letters/);
  expect(await listAgents(runtime)).toMatchObject([{ name: "default" }]);
});
