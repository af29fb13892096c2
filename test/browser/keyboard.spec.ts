import { expect, test } from "./support/console.ts";
import { captureDriftingAgent } from "./support/product.ts";

const MOST_TABS = 120;

/** Tabs to a control, sees that its focus shows, and presses Enter. */
async function reach(control) {
  await expect(control).toBeVisible();
  const { keyboard } = control.page();
  const hasFocus = () => control.evaluate((element) => element === document.activeElement);
  for (let tabs = 0; tabs < MOST_TABS && !(await hasFocus()); tabs++) await keyboard.press("Tab");
  await expect(control).toBeFocused();
  await expect(control).not.toHaveCSS("outline-style", "none");
  await keyboard.press("Enter");
}

test("from the first page, the keys alone lose the codeword, bring it back and export that", async ({ page, ui }) => {
  const { keyboard } = page;
  await page.goto("/");
  await reach(ui.button("New conversation"));
  await expect(ui.prompt).toBeFocused();
  await keyboard.type("remember codeword=amber\n");
  await expect(ui.checkbox(1)).toBeChecked();
  for (const key of ["Escape", "j", "Space", "i"]) await keyboard.press(key);
  await expect(ui.checkbox(1)).not.toBeChecked();
  await keyboard.type("what is the codeword?\n");
  await expect(ui.answer()).toHaveText("codeword is missing from the supplied context.");

  await keyboard.press("Escape");
  await keyboard.type("/amber\n");
  await reach(ui.button("Put turn 1 back and replay"));
  await expect(ui.answer(ui.region("Replay"))).toHaveText("codeword=amber");

  await reach(ui.button("Export"));
  const write = page.getByRole("dialog").getByRole("button", { name: "Export" });
  await expect(write).toBeEnabled();
  const [download] = await Promise.all([page.waitForEvent("download"), reach(write)]);
  expect(download.suggestedFilename()).toMatch(/\.html$/);
  await expect(ui.button("Export")).toBeFocused();
});

test("the keys alone open a finding, and a dialog gives the focus back to its menu", async ({ page, ui, product }) => {
  const { keyboard } = page;
  await captureDriftingAgent(product);
  await page.goto("/");
  await reach(page.getByRole("link", { name: "remember codeword=amber" }));
  await reach(ui.region("Drawer").getByRole("tab", { selected: true }));
  await keyboard.press("ArrowRight");
  await expect(ui.tab(/^Findings/)).toHaveAttribute("aria-selected", "false");
  await keyboard.press("Home");
  await reach(ui.region("Drawer").locator(".finding").first());
  await expect(ui.original.locator("ins")).toHaveText("05");

  const menu = page.getByRole("button", { name: /^Conversation:/ });
  await reach(menu);
  await expect(page.getByRole("menuitem", { name: "New conversation" })).toBeFocused();
  await keyboard.press("ArrowDown");
  await expect(page.getByRole("menuitem", { name: "Rename…" })).toBeFocused();
  await keyboard.press("Enter");
  await expect(page.getByRole("textbox", { name: "Title" })).toBeFocused();
  await keyboard.type("Drift\n");
  await expect(menu).toHaveText("Drift");
  await expect(menu).toBeFocused();
});

test("Tab leaves an editor", async ({ page, ui }) => {
  await page.goto("/agents");
  const editor = page.locator(".monaco-editor");
  await expect(editor).toContainText("instructions");
  const isInside = () => editor.evaluate((element) => element.contains(document.activeElement));
  for (let tabs = 0; tabs < MOST_TABS && !(await isInside()); tabs++) await page.keyboard.press("Tab");
  expect(await isInside()).toBe(true);
  await page.keyboard.press("Tab");
  expect(await isInside()).toBe(false);
  await reach(ui.button("Help"));
  await expect(page.getByRole("dialog", { name: "Help" })).toBeVisible();
});
