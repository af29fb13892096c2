import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ClaudeLog, jsonLines } from "../support/log-writers.ts";
import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

test("a listed log shows its compaction: the timeline falls, and a trace says what was lost there", async ({
  page,
  ui,
  product,
}) => {
  const log = new ClaudeLog();
  log.user("Find the port.");
  log.step("port=8080", { input: 20_000 });
  log.step("Many more lines. ".repeat(500), { input: 21_000 });
  log.step("Nothing.", { input: 160_000 });
  log.compact("The shop was searched.");
  log.reply("I do not know the port.", { input: 30_000 });
  const folder = join(product.folder, "claude", "projects", "shop");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "one.jsonl"), jsonLines(log.records));

  await page.goto("/");
  const listed = ui.region("Logs on this machine").getByRole("button", { name: /Find the port/ });
  await expect(listed).toBeVisible();
  await expectSound(page);
  expect((await product.api("/conversations")).items).toEqual([]);
  await listed.click();

  await expect(ui.answer()).toHaveText("I do not know the port.");
  await ui.button("reconstructed").click();
  await expect(page.getByRole("dialog")).toContainText("Unknown: its system prompt and tools.");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
  const bars = ui.region("Rounds").getByRole("button", { name: /^Turn/ });
  await expect(bars.nth(3)).toHaveAccessibleName(/30,000 reported, compaction/);
  const heightOf = async (at) => (await bars.nth(at).boundingBox()).height;
  expect(await heightOf(3)).toBeLessThan((await heightOf(2)) / 3);

  await page.keyboard.press("/");
  await page.keyboard.type("port=8080");
  await expect(ui.region("Trace")).toContainText("compaction at event 11: the summary lacks it, so it was lost there");
  await ui.button("Show what the summary replaced").click();
  const dialog = page.getByRole("dialog", { name: "The compaction at event 11" });
  await expect(dialog).toContainText(
    /from 160,000 to 30,000 tokens.*is in 1 of the replaced events. The summary lacks it./,
  );
  await expect(ui.region("The summary")).toContainText("The shop was searched.");
  await dialog.getByLabel("Only with the traced text").check();
  await expect(ui.region("What was replaced").getByRole("button")).toHaveText([/#4.*port=8080/]);
  await expectSound(page);
});

test("the listed logs are filtered, imported and followed in one step each", async ({ page, ui, product }) => {
  const folder = join(product.folder, "claude", "projects", "shop");
  mkdirSync(folder, { recursive: true });
  const write = (prompt) => {
    const log = new ClaudeLog();
    log.turn(prompt, "ok");
    writeFileSync(join(folder, `${prompt.length}.jsonl`), jsonLines(log.records));
  };
  write("Sweep.");
  write("Count the jars.");
  await page.goto("/");
  const list = ui.region("Logs on this machine");
  const imported = list.getByRole("button", { name: /imported/ });
  await list.getByLabel("Filter the logs").fill("jars");
  await ui.button("Import the 1 found").click();
  await expect(list.getByRole("status")).toHaveText("Read 1 of 1 log: 1 conversation.");
  await list.getByLabel("Filter the logs").fill("");
  await expect(imported).toHaveText([/Count the jars/]);

  await ui.button("Follow all").click();
  await expect(list.getByRole("status")).toContainText("Following all logs");
  write("Lock the door.");
  await expect(imported).toHaveCount(3);
  await expectSound(page);
  await ui.button("Stop").click();
  await expect(ui.button("Follow all")).toBeVisible();
  await page.getByRole("link", { name: "Go to the list, with 3 conversations so far" }).click();
  await expect(page.getByRole("row", { name: /Claude Code · log/ })).toHaveCount(3);
});
