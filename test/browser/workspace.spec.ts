import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { expect, test } from "./support/console.ts";

const staleFile = parse(readFileSync(new URL("../../fixtures/labs/stale-file.yaml", import.meta.url), "utf8"));
const INDEX = "git/projects/site/index.md";

const pathsIn = (region) => () =>
  region.locator('[data-path]:not([data-change="gone"])').evaluateAll((rows) => rows.map((row) => row.dataset.path));

test("stepping through stale-file shows each round's map", async ({ page, ui }) => {
  await page.goto("/labs");
  await ui.button("Run the lab stale-file").click();
  await page.getByRole("button", { name: /^Turn 1, round 1/ }).click();

  const seen = [];
  for (const [index, { send, expect: wanted }] of staleFile.steps.entries()) {
    for (const [round, { local, remote }] of Object.entries(wanted.rounds)) {
      if (seen.length > 0) await page.keyboard.press("ArrowRight");
      await expect(ui.turn(index + 1)).toContainText("this turn");
      await expect(ui.region("Live view")).toContainText(`${round} of 12`);
      await expect.poll(pathsIn(ui.region("LOCAL"))).toEqual(local);
      const published = remote.map((ref) => new RegExp(ref.replace(/^conv:fi:turn_(\d+)\.(.*)/, "$2/.*turn $1")));
      await expect(ui.region("REMOTE").getByRole("button")).toHaveText(published);
      await expect(ui.region("Workspace map").getByText("not sent")).toHaveCount(send.layout ? 1 : 0);
      seen.push(`${index + 1}.${round}`);
    }
  }
  expect(seen).toHaveLength(await ui.region("Rounds").getByRole("button", { name: /^Turn/ }).count());
});

test("a round marks what changed, and opens files as they were then", async ({ page, ui }) => {
  await page.goto("/labs");
  await ui.button("Run the lab stale-file").click();
  const file = ui.region("LOCAL").locator(`[data-path="${INDEX}"]`);
  const editor = page.getByRole("dialog").locator(".view-lines");
  for (const [round, change, text] of [
    ["Turn 2, round 1", "gone", "# Tidewatch"],
    ["Turn 3, round 2", "new", "# Tidewatch"],
    ["Turn 3, round 3", "changed", "# TidewatchVersion 3.0 is coming."],
  ]) {
    await page.getByRole("button", { name: round }).click();
    await expect(file).toHaveAttribute("data-change", change);
    await file.click();
    await expect(editor).toHaveText(text);
    await ui.button("Close").click();
  }

  await ui.openDrawer("Projects");
  await page.getByRole("button", { name: "Publish site in turn 3" }).click();
  await expect(page.locator('[data-sign="+"]')).toHaveText("+Version 3.0 is coming.");
  await ui.button("Close").click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: /as a git repository/ }).click(),
  ]);
  expect(download.suggestedFilename()).toBe("site.zip");
});

test("an upload is local in its turn and remote afterwards, and Options changes the layout", async ({
  page,
  ui,
  product,
}) => {
  await page.goto(`/c/${await product.conversation()}`);
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), ui.button("Attach files").click()]);
  await chooser.setFiles({ name: "tide <b>.txt", mimeType: "text/plain", buffer: Buffer.from("height=4.2") });
  await expect(ui.button("Remove tide <b>.txt")).toBeVisible();
  await ui.send('call react.read {"ref": "attachments/tide <b>.txt"}\nrecall height', 1);
  await expect(ui.answer()).toContainText("\nheight=4.2");
  await expect.poll(pathsIn(ui.region("LOCAL"))).toEqual(["attachments/tide <b>.txt"]);

  await ui.button("Options").click();
  await page.getByRole("checkbox", { name: "Workspace map" }).uncheck();
  await page.keyboard.press("Escape");
  await ui.send("hello", 2);
  await expect.poll(pathsIn(ui.region("LOCAL"))).toEqual([]);
  await expect.poll(pathsIn(ui.region("REMOTE"))).toEqual(["attachments/tide <b>.txt"]);
  await ui.tab("As sent").click();
  await expect(ui.region("Live view").locator("pre")).toHaveText(/^\[LIVE VIEW\]\s+budget: .*\s+clock: [^\n]*$/);
  await expect(ui.original).toContainText(/cache boundary · [1-9][\d,]* read/);
});

test("a citation opens its source, and one that names none is marked", async ({ page, ui, product }) => {
  await page.goto(`/c/${await product.conversation('call web.search {"query": "rate-limit"}\njs "[[S:99]]"')}`);
  await expect(ui.region("Sources pool")).toContainText("S1Tidewatch API limits");
  await expect(ui.answer()).toContainText("[[S:99]] no such source");
  await ui.answer().getByRole("button", { name: "[[S:1]]" }).click();
  await expect(page.getByRole("dialog").locator(".view-lines")).toContainText("status 429");
});

test("cache-tail plots both of its conversations", async ({ page, ui }) => {
  await page.goto("/labs");
  await ui.button("Run the lab cache-tail").click();
  await expect(page.locator("figcaption")).toHaveText([/^at the tail9\d%/, /^at the front0%/]);
  for (const figure of await page.locator("figure").all())
    await expect(figure.locator("svg title").last()).toHaveText(/^Request 6: \d+ of \d+ tokens read/);
});

test("a file dropped on the prompt box is attached, not imported", async ({ page, ui, product }) => {
  await page.goto(`/c/${await product.conversation()}`);
  await ui.drop("chat.json", '[{"role": "user", "content": "Hi."}]', ".composer textarea");
  await expect(ui.button("Remove chat.json")).toBeVisible();
  await ui.send("hello", 1);
  expect((await product.api("/conversations")).items).toHaveLength(1);
});

test.describe("on a small screen", () => {
  test.use({ viewport: { width: 1024, height: 768 } });

  test("stepping to a round scrolls the history to that round's events", async ({ page, ui }) => {
    await page.goto("/labs");
    await ui.button("Run the lab stale-file").click();
    await expect(ui.history.getByText("Checked out 1 file")).toBeInViewport();
    await page.getByRole("button", { name: "Turn 1, round 1" }).click();
    await expect(ui.history.getByText("Wrote 12 B").first()).toBeInViewport();
    await page.getByRole("button", { name: "Turn 3, round 3" }).click();
    await expect(ui.history.getByText(/^Published conv:fi:turn_3/)).toBeInViewport();
  });
});
