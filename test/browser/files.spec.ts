import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

const step = (id, name, input, content) => [
  {
    role: "assistant",
    content: null,
    tool_calls: [{ id, type: "function", function: { name, arguments: JSON.stringify(input) } }],
  },
  { role: "tool", tool_call_id: id, content },
];
const MESSAGES = [
  { role: "user", content: "Raise the price of jam." },
  ...step("a", "update_plan", { plan: [{ step: "Find the price", status: "in_progress" }] }, "Plan updated"),
  ...step("b", "exec_command", { cmd: "cat shop/prices.py" }, "JAM = 3  # <b>per jar</b>\n"),
  ...step("c", "exec_command", { cmd: "cat shop/prices.py" }, "JAM = 3  # <b>per jar</b>\n"),
  ...step("d", "exec_command", { cmd: "sed -n '5,6p' notes.md" }, "Plums\nPears\n"),
  ...step("e", "edit", { path: "shop/prices.py", edits: [{ oldText: "JAM = 3", newText: "JAM = 4" }] }, "Done"),
  { role: "user", content: "<system-reminder>\nThe shop closes at six.\n</system-reminder>" },
  { role: "assistant", content: "It is raised." },
];

test("any agent has a live view and a map, whose files open by keyboard as the model saw them", async ({
  page,
  ui,
  product,
}) => {
  await page.goto("/");
  await ui.drop("jam.json", JSON.stringify(MESSAGES));
  const live = ui.region("Live view");
  const map = ui.region("Workspace map");
  await expect(live).toContainText("inferred");
  await expect(live.getByRole("listitem")).toHaveText(/◐Find the price/);
  await live.getByRole("button", { name: /The shop closes at six.*new/ }).press("Enter");
  await expect(live.locator("pre")).toHaveText("The shop closes at six.");
  await expect(map).toContainText("2 files, 1 held more than once");
  await expect(map.getByRole("button", { name: /notes\.md/ })).toContainText("lines 5–6");
  await expectSound(page);

  const row = map.getByRole("button", { name: /prices\.py.*2 copies.*stale/ });
  await row.press("Enter");
  const dialog = page.getByRole("dialog", { name: "shop/prices.py" });
  await expect(dialog).toContainText("stale since request 6");
  await expect(dialog.getByRole("region", { name: "File content" })).toContainText("JAM = 3  # <b>per jar</b>");
  await dialog.getByRole("tab", { selected: true }).press("ArrowRight");
  await expect(dialog.getByRole("listitem")).toContainText(/in the request.*-JAM = 3\s\+JAM = 4/s);
  await expectSound(page);
  await page.keyboard.press("Escape");
  await expect(row).toBeFocused();

  const [{ id }] = (await product.api("/conversations")).items;
  const [first] = (await product.api(`/conversations/${id}/requests`)).items;
  await page.goto(`/c/${id}?request=${first.id}`);
  await expect(map).toContainText("No file so far");
  await expect(live).toContainText("no call of a plan tool so far");
});
