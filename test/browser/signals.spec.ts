import { expect, test } from "./support/console.ts";

test.beforeEach(async ({ page, ui, product }) => {
  await page.goto(`/c/${await product.conversation()}`);
  await ui.prompt.fill('call wait {"ms": 100000}\nremember route=north');
  await ui.button("Send").click();
  await expect(ui.history).toContainText(/wait 100000\s*no result yet/);
});

test("a steer cancels the running tool, and leaves the live view once it is answered", async ({ page, ui }) => {
  await ui.prompt.fill("remember route=south");
  await ui.button("Steer").click();
  await expect(ui.answer()).toContainText("Saved route.");
  await expect(ui.answer()).toContainText("A steer cancelled this call");
  await expect(ui.region("Live view")).toContainText("“remember route=south”");

  await ui.send("recall route", 2);
  await expect(ui.answer()).toHaveText("route=south");
  await expect(ui.region("Live view")).not.toContainText("Signals");
  await expect(page.getByRole("button", { name: /^Turn \d, round/ })).toHaveCount(3);
});

test("a follow-up leaves the tool running, and Stop ends the turn", async ({ ui }) => {
  await ui.prompt.fill("remember harbour=east");
  await ui.prompt.press("Enter");
  await expect(ui.history.getByRole("article", { name: "follow-up remember harbour=east" })).toBeVisible();
  await expect(ui.turn(1)).toContainText("running");
  await ui.button("Stop").click();
  await expect(ui.turn(1)).toContainText("stopped");
  await expect(ui.history).toContainText("The turn was stopped, which cancelled this call");

  await ui.send("recall harbour", 2);
  await expect(ui.answer()).toHaveText("harbour=east");
});
