import { expect, test } from "vitest";
import { groupDrops, rowsOf } from "./loss-rows.ts";

const drop = (cause, request, weight) => ({ cause, request, losses: [{ text: request, weight }], unknown: [] });
const shown = (rows) => rows.map((row) => row.loss?.text ?? row.group?.key ?? `fold ${row.hidden}`);

test("a window of a thousand turns is one group, which is folded beside a more telling compaction", () => {
  const window = Array.from({ length: 1000 }, (_, at) => drop("window", `w${at}`, at === 500 ? 60 : 50));
  const groups = groupDrops([...window, drop("compaction", "c1", 150), drop("compaction", "c2", 20)]);
  expect(shown(rowsOf(groups, new Set()))).toEqual([
    ...["compaction c1", "c1"],
    ...["window w0", "w500", "w0", "w1", "w2", "w3", "fold 995"],
    ...["compaction c2", "c2"],
  ]);
  expect(rowsOf(groups, new Set(["window w0"]))).toHaveLength(1006);
});
