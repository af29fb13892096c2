import { readingAnswers } from "@context-lab/api";
import { ClaudeLog } from "@context-lab/test/log-writers";
import { importedLog } from "@context-lab/test/logs";
import { chance } from "@context-lab/test/secrets";
import { expect, test, vi } from "vitest";

test("a long request is searched for secrets without being built, and only in what it holds", async () => {
  const log = new ClaudeLog();
  const talk = (from, to) => {
    for (let turn = from; turn <= to; turn++) log.turn(`Question ${turn}?`, `Answer ${turn}.`);
  };
  talk(1, 110);
  log.turn(`ghp_${chance(36)}`, "Noted.");
  log.compact("They asked questions.");
  talk(112, 220);
  const { runtime, id, requests } = await importedLog(log);
  const built = vi.spyOn(runtime.diagnoses.memo(id).reconstructions, "open");
  const kindsAt = async (at) => (await readingAnswers(runtime).getSecretKinds({ id: requests.at(at).id })).kinds;
  expect(await kindsAt(109)).toEqual([]);
  expect(await kindsAt(110)).toEqual(["a GitHub token"]);
  expect(await kindsAt(-1)).toEqual([]);
  expect(built).not.toHaveBeenCalled();
});
