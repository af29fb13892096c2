import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { ClaudeLog, jsonLines, use } from "../support/log-writers.ts";
import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

test("a compaction's losses are on screen unasked, and lead to the event, the request and the trace", async ({
  page,
  ui,
  product,
}, testInfo) => {
  const log = new ClaudeLog();
  log.turn("Leave <b>legacy/rates.py</b> alone. The replica is on port 7311.", "Noted.");
  log.compact("The rates are being moved.");
  log.user("Clean up.");
  log.reply([use("e", "Edit", { file_path: "legacy/rates.py", old_string: "a", new_string: "b" })]);
  log.result("e", "Updated.");
  log.reply("Done.");
  const file = testInfo.outputPath("shop.jsonl");
  writeFileSync(file, jsonLines(log.records));
  await product.command("import", file);
  const [{ id }] = (await product.api("/conversations")).items;
  await page.goto(`/c/${id}`);

  const drawer = ui.region("Drawer");
  await expect(ui.tab("Lost (2)")).toHaveAttribute("aria-selected", "true");
  await expect(drawer.locator("mark")).toHaveText(["legacy/rates.py", "7311"]);
  await expect(drawer).toContainText("Leave <b>legacy/rates.py</b> alone.");
  await expectSound(page);

  const [edited, port] = (await product.api(`/conversations/${id}/losses`)).items;
  await drawer.getByRole("button", { name: "the agent edited rates.py in request 2" }).click();
  await expect(page).toHaveURL(new RegExp(`event=${edited.laterAt.event}`));

  await drawer.getByRole("button", { name: /^Compaction/ }).focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await expect(drawer.getByRole("button", { name: /port 7311/ })).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(new RegExp(`event=${port.event}(&|$)`));
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(ui.region("Trace")).toContainText("request 2: left out");

  const exported = testInfo.outputPath("shop.html");
  await product.command("export", id, "--out", exported);
  await page.goto(pathToFileURL(exported).href);
  await expect(drawer.locator("mark")).toHaveText(["legacy/rates.py", "7311"]);
});

test("a window is one group, and one click puts a loss back where it was asked for", async ({ page, ui, product }) => {
  const filler = Array.from({ length: 40 }, (_, at) => `remember seat${at}=${5500 + at}`);
  await product.agent(["remember codeword=amber", ...filler, "what is the codeword?"], 2);
  const [{ id }] = (await product.api("/conversations")).items;
  await page.goto(`/c/${id}?drawer=lost`);

  const drawer = ui.region("Drawer");
  await expect(drawer.getByRole("button", { name: /^Left out by the agent in 39 requests/ })).toBeVisible();
  await expect(drawer.locator(".loss").first()).toContainText("asked in turn 42");
  expect(await drawer.locator(".loss").count()).toBeLessThan(30);
  await drawer.getByRole("button", { name: "Put back" }).first().click();
  await expect(page.getByText("codeword=amber", { exact: true }).first()).toBeVisible();
  const { items } = await product.api(`/conversations/${id}/requests?replays=true`);
  expect(items.filter(({ purpose }) => purpose === "replay")).toMatchObject([{ turn: 42, outcome: "codeword=amber" }]);
});
