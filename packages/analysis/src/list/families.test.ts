import { expect, test } from "vitest";
import { membersOf, topFamilies } from "./families.ts";
import { resolveConversation } from "./resolve.ts";

const row = (id, parent = undefined, kind = "sub-agent") => ({
  ...{ id, title: id, createdAt: "2026-03-01T00:00:00Z" },
  parent: parent ? { id: parent, seq: 1, kind } : null,
});

test("every conversation is in one family, even without its parent or in a loop of parents", () => {
  const all = [row("child", "top"), row("top"), row("fork", "top", "fork"), row("orphan", "gone")];
  all.push(row("tail", "x"), row("x", "y"), row("y", "x"), row("self", "self"));
  expect(topFamilies(all).map((family) => membersOf(family).map(({ id }) => id))).toEqual([
    ["top", "child"],
    ["fork"],
    ["orphan"],
    ["y", "x", "tail"],
    ["self"],
  ]);
});

test("an id wins over the longer ids that it begins, and an empty text names nothing", async () => {
  const storeOf = (...ids) => ({ listConversations: async () => ({ items: ids.map((id) => row(id)), next: null }) });
  expect(await resolveConversation(storeOf("run1", "run10"), "run1")).toBe("run1");
  await expect(resolveConversation(storeOf("run1"), "")).rejects.toThrow("id is empty");
  await expect(resolveConversation(storeOf(), "latest")).rejects.toThrow("The store has no conversation");
});
