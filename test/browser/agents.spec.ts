import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

test("an agent is edited and copied, and a turn keeps the version that it used", async ({ page, ui, product }) => {
  const id = await product.conversation();
  const editor = page.locator(".view-lines");
  const type = async (yaml) => {
    await editor.click();
    await page.keyboard.press("ControlOrMeta+a");
    await page.keyboard.insertText(yaml);
    await ui.button("Save").click();
  };
  await page.goto("/agents");
  await expect(editor).toContainText("roundLimit");
  await expectSound(page);
  await expect(editor).toContainText("roundLimit: 12");
  await page.getByRole("textbox", { name: "Agent name" }).fill("terse");
  await type("{ instructions: Be terse., tools: [no.such] }");
  await expect(page.locator(".notice")).toContainText("names the tool no.such, which does not exist");
  await type("{ instructions: Be terse., roundLimit: 3 }");
  await expect(page.locator(".notice")).toContainText("Saved terse");

  await type("instructions: [");
  await page.getByRole("link", { name: "default" }).click();
  await expect(editor).toContainText("roundLimit: 12");
  await page.getByRole("textbox", { name: "Agent name" }).fill("terse");
  await expect(ui.button("Save")).toBeDisabled();
  await page.getByRole("link", { name: "terse" }).click();
  await expect(editor).toHaveText("instructions: [");

  await page.goto(`/c/${id}`);
  await ui.button("Options").click();
  await page.getByRole("combobox", { name: "Agent" }).selectOption("terse");
  await page.keyboard.press("Escape");
  await ui.send("hello", 1);
  await expect(ui.region("Live view")).toContainText("1 of 3");

  await fetch(`${product.url}/api/agents/terse`, {
    method: "PUT",
    body: JSON.stringify({ yaml: "instructions: Be wordy." }),
  });
  await ui.region("Live view").getByRole("link", { name: "terse" }).click();
  await expect(editor).toContainText("Be terse.");
  await expect(page.getByText("an earlier version")).toBeVisible();

  await page.goto("/agents/terse");
  await ui.button("Delete").click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByRole("navigation", { name: "Agents" }).getByRole("link")).toHaveText(["default"]);
  await page.goto(`/c/${id}`);
  await ui.region("Live view").getByRole("link", { name: "terse" }).click();
  await expect(editor).toContainText("Be terse.");
  await expect(page.getByText("an earlier version")).toBeVisible();
});
