import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { commandLine } from "@context-lab/sdk";
import { CLI, ENVIRONMENT, serveCommand } from "@context-lab/test/command";
import { HAS_POSTGRES } from "@context-lab/test/databases";
import { scratchDatabase } from "@context-lab/test/postgres";
import { scratchFolder } from "@context-lab/test/scratch";
import { expect, test } from "vitest";

const TOKEN = "a-long-shared-secret";
const SIGNED = { "x-context-lab-token": TOKEN };
const AGENT = `await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", {
  method: "POST",
  body: JSON.stringify({ model: "small", messages: [{ role: "user", content: "Count the jars." }] }),
});`;

/** Types a command that records an agent into a new shell, in a folder of its own. */
function recordWith(command, variables = {}) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "agent.mjs"), AGENT);
  const line = `${command} capture --fixture --port 0 -- node agent.mjs`;
  return promisify(execFile)("sh", ["-c", line], { cwd, env: { ...ENVIRONMENT, ...variables } });
}

test("the command that the console shows records into its store, wherever that is", async () => {
  const { api } = await serveCommand(join(scratchFolder(), `Ann's $HOME "lab"`), "--token", TOKEN);
  expect((await api("GET /api/install")).status).toBe(401);
  const { body } = await api("GET /api/install", undefined, SIGNED);
  expect(body).toMatchObject({ needsToken: true, needsDatabaseUrl: false });
  expect(body.command).not.toContain(TOKEN);
  await recordWith(body.command);
  expect((await api("GET /api/conversations/latest", undefined, SIGNED)).body.title).toBe("Count the jars.");
});

test.runIf(HAS_POSTGRES)("it takes a database's URL from the shell, and stops without it", async () => {
  const url = new URL(await scratchDatabase());
  url.password ||= "plum-jam-1984";
  const { api } = await serveCommand(scratchFolder(), "--database-url", url.href, "--token", TOKEN);
  const { body, bytes } = await api("GET /api/install", undefined, SIGNED);
  expect(String(bytes)).not.toContain(url.password);
  await expect(recordWith(body.command)).rejects.toMatchObject({ stderr: expect.stringContaining("DATABASE_URL") });
  await recordWith(body.command, { CONTEXT_LAB_DATABASE_URL: url.href });
  expect((await api("GET /api/conversations/latest", undefined, SIGNED)).body.title).toBe("Count the jars.");

  const elsewhere = await api("GET /api/install", undefined, { ...SIGNED, host: "lab.example" });
  expect(elsewhere.body.command).toMatch(/^\S+ context-lab$/);
});

test("it is called context-lab only where the user's own shell finds this install under that name", () => {
  const home = scratchFolder();
  const folderWith = (name, target) => {
    mkdirSync(join(home, name), { recursive: true });
    symlinkSync(target, join(home, name, "context-lab"));
    return join(home, name);
  };
  const global = folderWith("bin", CLI);
  const other = folderWith("other", process.execPath);
  const npx = folderWith("_npx/1/node_modules/.bin", CLI);
  const shown = (...path) =>
    commandLine({
      ...{ distFolder: dirname(CLI), dataFolder: "/srv/lab", storeName: "/srv/lab" },
      environment: { PATH: path.join(delimiter) },
    });
  expect(shown(global)).toBe("context-lab --data /srv/lab");
  for (const path of [[npx], [other, global], []]) expect(shown(...path)).toMatch(/cli\.js'? --data \/srv\/lab$/);
  expect(shown(dirname(process.execPath))).not.toContain(process.execPath);
  expect(shown()).toContain(process.execPath);
});
