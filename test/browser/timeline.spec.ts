import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ClaudeLog, jsonLines } from "../support/log-writers.ts";
import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

/** 60 requests. The 40th is the largest, and a compaction follows it that loses the user's rule. */
async function importCompactedLog(product) {
  const log = new ClaudeLog();
  log.user("Move the invoices. Never edit legacy/rates.py.");
  for (let step = 1; step <= 40; step++) log.step(`Line ${step} of the report.`, { input: step * 4000 });
  log.compact("The invoices are being moved.");
  for (let step = 1; step < 20; step++) log.step(`Part ${step} is done.`, { input: 20_000 + step * 100 });
  log.reply("All are moved.", { input: 23_000 });
  const file = join(product.folder, "log.jsonl");
  writeFileSync(file, jsonLines(log.records));
  return (await product.command("import", file)).conversations[0].id;
}

const fact = (ui, name) => ui.region("Rounds").getByRole("link", { name });
const bars = (ui) => ui.region("Rounds").getByRole("button", { name: /^Turn/ });

test("the head leads to each detail, and the timeline explains, zooms and follows the selection", async ({
  page,
  ui,
  product,
}) => {
  await page.goto(`/c/${await importCompactedLog(product)}`);
  await expect(fact(ui, "Request 60 of 60")).toBeVisible();
  await expect(bars(ui)).toHaveCount(60);
  await expect(page.locator(".plot-compaction")).toHaveText("compaction");
  await expect(ui.tab(/^Lost/)).toHaveAttribute("aria-selected", "true");
  await expectSound(page);

  await fact(ui, /^160k peak/).click();
  await expect(fact(ui, "Request 40 of 60")).toBeVisible();
  await expect(ui.tab("Contents")).toHaveAttribute("aria-selected", "true");
  await fact(ui, /cache/i).click();
  await page.reload();
  await expect(ui.tab("Cost")).toHaveAttribute("aria-selected", "true");
  await fact(ui, /lost/).click();
  await expect(ui.region("Drawer")).toContainText("legacy/rates.py");

  await bars(ui).nth(9).hover();
  await expect(page.getByRole("tooltip")).toContainText(/Request 10.*40,000 reported.*Results/);
  await page.mouse.down();
  await bars(ui).nth(19).hover({ force: true });
  await page.mouse.up();
  await expect(page).toHaveURL(/zoom=10-20/);
  await expect(bars(ui)).toHaveCount(11);
  // A drag selects nothing, and a reload does not move the view to the selected round.
  await page.reload();
  await expect(fact(ui, "Request 40 of 60")).toBeVisible();
  await expect(bars(ui).first()).toHaveAccessibleName(/round 10:/);

  await bars(ui).last().click();
  await page.keyboard.press("ArrowRight");
  await expect(page).toHaveURL(/zoom=11-21/);
  await expect(bars(ui).last()).toBeFocused();
  await ui.button("Show all").click();
  await expect(bars(ui)).toHaveCount(60);

  await page.getByRole("searchbox").fill("Never edit legacy/rates.py");
  await expect(page.locator(".plot-verdict")).toHaveText(["✓ sent", "× left out"]);
  await expectSound(page);
});

test("the keys reach any round of a conversation that has more rounds than pixels", async ({ page, ui, product }) => {
  const messages = Array.from({ length: 1500 }, (_, index) => [
    { role: "user", content: `question ${index + 1}` },
    { role: "assistant", content: `answer ${index + 1}` },
  ]);
  const file = join(product.folder, "long.json");
  writeFileSync(file, JSON.stringify(messages.flat()));
  await page.goto(`/c/${(await product.command("import", file)).conversations[0].id}`);
  await expect(bars(ui)).toHaveCount(1);
  await bars(ui).focus();
  for (const [key, answer] of [
    ["Home", 1],
    ["PageDown", 151],
    ["ArrowRight", 152],
  ]) {
    await page.keyboard.press(key);
    await expect(ui.answer()).toHaveText(`answer ${answer}`);
    await expect(bars(ui)).toBeFocused();
  }
  for (const count of [1, 1, 56]) {
    const before = page.url();
    await page.keyboard.press("+");
    await expect(page).not.toHaveURL(before);
    await expect(bars(ui)).toHaveCount(count);
  }
  await expect(ui.region("Rounds").getByRole("button", { name: /^Turn 152,/ })).toBeFocused();
  await page.keyboard.press("0");
  await expect(bars(ui)).toHaveCount(1);
  await page.keyboard.press("End");
  await expect(ui.answer()).toHaveText("answer 1500");
  await expect(page).not.toHaveURL(/request=|zoom=/);
});

test("a shared page reads on a phone, one pane at a time", async ({ page, ui, product }) => {
  const { file } = await product.command(
    "export",
    await importCompactedLog(product),
    "--out",
    join(product.folder, "p.html"),
  );
  await page.setViewportSize({ width: 390, height: 844 });
  await page.goto(pathToFileURL(file).href);
  await expect(ui.history.getByText("All are moved.")).toBeInViewport();
  await expect(ui.region("Request")).toBeHidden();
  await expectSound(page);
  await fact(ui, /lost/).click();
  await expect(ui.region("Drawer")).toContainText("legacy/rates.py");
  await expectSound(page);
  await fact(ui, /peak/).click();
  await expect(ui.tab("Contents")).toHaveAttribute("aria-selected", "true");
  await expectSound(page);
  await ui.tab("Files").click();
  await expect(ui.region("Workspace map")).toBeVisible();
  await page.goBack();
  await expect(ui.region("Request")).toBeVisible();

  await page.getByRole("searchbox", { name: "Trace a fact" }).fill("legacy/rates.py");
  await expect(ui.region("Trace")).toContainText("compaction");
  expect((await ui.region("Trace").getByRole("status").boundingBox()).width).toBeGreaterThan(300);
  await expect(ui.tab("Files")).toBeInViewport();
});

test("the drawer has six tabs at most, and none that cannot apply", async ({ page, ui, product }) => {
  const tabs = ui.region("Drawer").getByRole("tab");
  await page.goto(`/c/${await product.conversation()}`);
  await expect(tabs).toHaveText(["Fixture model"]);
  await ui.send("remember a=1", 1);
  await expect(tabs).toHaveCount(6);
  await ui.openDrawer("Projects");
  await page.reload();
  await expect(tabs).toHaveCount(6);
  await expect(ui.tab("Projects")).toHaveAttribute("aria-selected", "true");
  await page.goBack();
  await expect(ui.tab("Fixture model")).toHaveAttribute("aria-selected", "true");
});
