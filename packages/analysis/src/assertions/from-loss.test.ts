import { calls, result, says, user } from "@context-lab/test/client-bodies";
import { named, talk } from "@context-lab/test/diagnosed";
import { openRecorder } from "@context-lab/test/recorder";
import { expect, test } from "vitest";
import { listLosses } from "../losses/losses.ts";
import { WholeQuery } from "../trace/whole-query.ts";
import { expectText } from "./expect.ts";
import { textsToExpect } from "./from-loss.ts";

const LINE = `export const rates = [${Array.from({ length: 30 }, (_, at) => `standard${at}rate`).join(", ")}];`;
const read = says("", { calls: [{ id: "r", name: "read_file", input: { path: "src/rates.js" } }] });

test.each([
  ["a number", [user("By the way, the replica is on port 7311.")], "Replica: 7311.", ["7311"]],
  ["a number with its unit", [user("Requests time out after 250ms here.")], "Timeout is 250ms.", ["250ms"]],
  ["a grouped number", [user("The budget is 1,200 pounds.")], "Budget: 1200.", ["1,200"]],
  ["a path", [user("Leave legacy/rates.py alone.")], "Do not touch `legacy/rates.py`.", ["legacy/rates.py"]],
  ["a constraint", [user("Never drop the production tables.")], "Production data stays.", ["production"]],
  ["a value", [user("Find it."), calls("a"), result("a", "Ticket KT-1930 is open.")], "See KT-1930.", ["KT-1930"]],
  ["a file", [user("Read it."), read, result("r", LINE)], LINE, [expect.stringMatching(/^export const .*rate,$/)]],
])(
  "the check for %s fails where it was lost, and passes where it was kept in other words",
  async (_, said, kept, texts) => {
    const recorder = await openRecorder();
    const run = async (name, summary) => {
      await recorder.play([...said, says("Noted."), ...talk(2, 2)], undefined, () => named(name));
      return recorder.home(await recorder.call([...talk(2, 2), user(`So far: ${summary}`)], says("Yes."), named(name)));
    };
    const [lost, fixed] = [await run("lost", "invoices."), await run("fixed", kept)];
    const [loss] = await listLosses(recorder.runtime, lost);
    expect(textsToExpect(loss)).toEqual(texts);
    const query = new WholeQuery(textsToExpect(loss)[0]);
    expect((await expectText(recorder.runtime, lost, query)).verdict).toBe("failed");
    expect((await expectText(recorder.runtime, fixed, query)).verdict).toBe("passed");
  },
);
