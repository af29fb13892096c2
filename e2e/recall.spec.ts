import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

test("the needle experiment runs from one click, and a failed case leads to its request", async ({ page, ui }) => {
  test.slow();
  await page.goto("/experiments");
  await ui.button("Run").click();
  await expect(page.getByRole("row", { name: /^everything/ }).first()).toContainText("100.0%", { timeout: 90_000 });
  await ui.button("recent-10").first().click();
  await expect(ui.region("Cases").getByRole("heading")).toHaveText(/^recent-10: \d+ of 150 cases failed$/);
  await expectSound(page);

  const failed = ui.region("Cases").getByRole("button").first();
  await expect(failed).toContainText("evidence not sent");
  await failed.click();
  await expect(ui.region("Trace")).toContainText("older than the last 10");
  await expect(ui.answer()).toContainText("is missing from the supplied context.");
  const value = await page.getByRole("searchbox").inputValue();
  await page.getByRole("button", { name: /^Put turn \d+ back and replay$/ }).click();
  await expect(ui.answer(ui.region("Replay"))).toContainText(value);
});

test("a policy previews what it retrieves and summarises, and its replay says why", async ({ page, ui, product }) => {
  const prompts = ["remember codeword=amber", "remember tea=green", "remember shed=red", "what is the codeword?"];
  await page.goto(`/c/${await product.conversation(...prompts)}`);
  await ui.button("Policy").click();
  await page.getByLabel("Retrieved turns").fill("1");
  await page.getByLabel("Summary of the rest").selectOption("extract");
  await expectSound(page);
  await page.keyboard.press("Escape");
  await expect(ui.history.locator(".other-standing")).toHaveText([
    /rank 1: matches codeword/,
    /summary of turns 2–3/,
    /summary of turns 2–3/,
  ]);
  await ui.button("Replay with this selection").click();
  await expect(ui.answer(ui.region("Replay"))).toHaveText("codeword=amber");
  await expect(ui.region("Replay")).toContainText("turn 1, and a summary");
});
