import { expect, test } from "vitest";
import { readGrowingList } from "./growing-list.ts";

test("a second read starts at the first page that could still change", async () => {
  const items = ["a", "b", "c", "open", "e"];
  const asked = [];
  const readPage = async (after = "0") => {
    const start = Number(after);
    asked.push(start);
    return { items: items.slice(start, start + 2), next: start + 2 < items.length ? String(start + 2) : null };
  };
  const first = await readGrowingList(undefined, readPage, (item) => item !== "open");
  items.splice(3, 2, "d", "e", "f", "g");
  const second = await readGrowingList(first, readPage, (item) => item !== "open");
  expect(second.items.join("")).toBe("abcdefg");
  expect(asked).toEqual([0, 2, 4, 2, 4, 6]);
});
