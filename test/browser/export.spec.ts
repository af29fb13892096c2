import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

/** Opens a page from disk, with the server stopped and the network blocked. */
async function openFromDisk(page, product, file) {
  await page.goto("about:blank");
  await product.stop();
  await page.context().setOffline(true);
  await page.goto(pathToFileURL(file).href);
}

test("an exported page makes amber go and return, from disk and with no network", async ({ page, ui, product }) => {
  const markup = '</script><!-- --><img src=x onerror="document.title=1">';
  const id = await product.conversation("remember codeword=amber", markup, "what is the codeword?");
  const { file } = await product.command("export", id, "--out", join(product.folder, "a page.html"));
  await openFromDisk(page, product, file);
  await expect(ui.answer()).toHaveText("codeword=amber");
  await expect(ui.history).toContainText(markup);

  await ui.checkbox(1).uncheck();
  await ui.button("Replay with this selection").click();
  await expect(ui.answer(ui.region("Replay"))).toHaveText("codeword is missing from the supplied context.");
  await expectSound(page);
  await ui.tab("Diff").click();
  await ui.region("Replay").getByLabel("Bytes").check();
  await expect(ui.region("Replay").locator("del").first()).toContainText("amber");
  await ui.tab("Blocks").click();
  await ui.checkbox(1).check();
  await ui.button("Replay with this selection").click();
  await expect(ui.answer(ui.region("Replay"))).toHaveText("codeword=amber");

  // The page forgets its replays, and goes back to the round that this one came from.
  await page.reload();
  await expect(ui.answer()).toHaveText("codeword=amber");
  await expect(ui.region("Replay")).toHaveCount(0);
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(page.locator("main")).not.toContainText("Send");

  await ui.button("Previous round").click();
  await page.getByRole("searchbox").fill("AMBER");
  await expect(ui.region("Trace")).toContainText("request 2: sent");
  await ui.tab("Exact bytes").click();
  await page.reload();
  await expect(page.getByRole("figure", { name: "Request body" })).toContainText("remember codeword=amber");
  await expectSound(page);
});

test("an exported page shows the files of a round", async ({ page, ui, product }) => {
  const id = await product.conversation(
    'js fs.writeText("git/projects/p/a.md", "first line")\ncall react.publish {"path": "git/projects/p"}',
  );
  await openFromDisk(
    page,
    product,
    (await product.command("export", id, "--out", join(product.folder, "p.html"))).file,
  );
  await expect(ui.answer()).toContainText("react.publish");
  await page
    .getByRole("button", { name: /^a\.md/ })
    .first()
    .click();
  await expect(page.getByRole("dialog")).toContainText("first line");
  await page.keyboard.press("Escape");

  // What needs a server is not offered.
  await ui.openDrawer("Projects");
  await expect(ui.region("Drawer")).toContainText("1 commit");
  await expect(ui.region("Drawer")).not.toContainText("Git repository");
  await ui.openDrawer("Cost");
  await expect(ui.region("Drawer")).toContainText("eligible");
  await expect(ui.button("Prices")).toHaveCount(0);
});

test("an exported page plays its lab and its bookmarks, and leads to no other conversation", async ({
  page,
  ui,
  product,
}) => {
  const [id, other] = (await product.command("lab", "run", "cache-tail")).conversations;
  const [request] = (await product.api(`/conversations/${id}/requests`)).items;
  const body = JSON.stringify({ note: "The first answer." });
  await fetch(`${product.url}/api/requests/${request.id}/bookmark`, { method: "PUT", body });
  const { file } = await product.command("export", id, "--out", join(product.folder, "lab.html"), "--redact", "answer");
  await openFromDisk(page, product, file);
  const tour = ui.region("Tour");
  for (const [tab, caption] of [
    ["Lab", /./],
    ["Bookmarks (1)", "The first [redacted 1]."],
  ]) {
    await ui.openDrawer(tab);
    await expect(page.locator(`a[href*="${other}"]`)).toHaveCount(0);
    await page.getByRole("link", { name: "Play as a tour" }).click();
    await expect(tour.locator(".tour-caption")).toHaveText(caption);
    for (let step = 1, steps = Number(await tour.getAttribute("data-steps")); step < steps; step++) {
      await expect(tour).toHaveAttribute("data-step", String(step));
      await expect(page.locator(".spotlight-rings rect").first()).toBeVisible();
      await tour.getByRole("button", { name: "Next" }).click();
    }
    await expect(tour).toContainText("came from the fixture");
    expect(page.url()).toContain(id);
    await tour.getByRole("button", { name: "Finish" }).click();
  }
});

test("the console shows secrets for review, and the page that it exports is marked as altered", async ({
  page,
  ui,
  product,
}) => {
  await page.goto(`/c/${await product.conversation("remember DB_PASSWORD=hunter2222", "remember owner=Quillon")}`);
  await ui.button("Export").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("checkbox", { name: /A secret setting in event 1/ })).toBeChecked();
  await dialog.getByRole("textbox").fill("(");
  await expect(dialog.getByRole("status")).toContainText("this one is not");
  await dialog.getByRole("textbox").fill("Quil+on");
  await expect(dialog.getByRole("checkbox")).toHaveCount(2);
  await expectSound(page);

  const save = async (name) => {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      dialog.getByRole("button", { name: "Export" }).click(),
    ]);
    expect(download.suggestedFilename()).not.toContain("hunter");
    await download.saveAs(join(product.folder, name));
    return join(product.folder, name);
  };
  const html = await save("redacted.html");
  await ui.button("Export").click();
  await ui.button("Discard edits").click();
  await expect(dialog.getByRole("checkbox")).toHaveCount(1);
  await dialog.getByRole("radio", { name: /\.json/ }).check();
  await dialog.getByRole("checkbox").uncheck();
  expect(readFileSync(await save("kept.json"), "utf8")).toContain("hunter2222");

  await openFromDisk(page, product, html);
  await expect(ui.original).toContainText("altered by redaction");
  await expect(ui.history).toContainText("remember owner=[redacted 2]");
  await expect(page.locator("body")).not.toContainText("hunter");
});

test("a key in the trace box is listed for review, and is not in the report", async ({ page, ui, product }) => {
  const key = ["sk", "ant", "Zq7Wv3Xk9Jm2Tt5Yy8Uu1Ii4Oo6"].join("-");
  await page.goto(`/c/${await product.conversation("remember a=1")}`);
  await page.getByRole("searchbox").fill(key);
  await expect(ui.region("Trace")).toBeVisible();
  await ui.button("Export").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("checkbox", { name: /An API key in the traced text/ })).toBeChecked();
  await dialog.getByRole("radio", { name: /\.md/ }).check();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    dialog.getByRole("button", { name: "Export" }).click(),
  ]);
  const report = readFileSync(await download.path(), "utf8");
  expect(report).toContain("redacted 1");
  expect(report).not.toContain(key.slice(-8));
});

test("a search for secrets shows how far it has come, and closing its dialog ends it on the server", async ({
  page,
  ui,
  product,
}) => {
  const id = await product.conversation(`${"a".repeat(60)}!`);
  const underWay = async () => (await (await fetch(`${product.url}/api/exports`)).json()).items;
  await page.goto(`${product.url}/c/${id}`);
  await ui.button("Export").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("No secret was found");
  // This pattern takes for ever on that prompt.
  await dialog.getByRole("textbox").fill("(a+)+$");
  await expect(dialog.getByRole("status")).toContainText(/Looking for secrets: \d+%/);
  await page.keyboard.press("Escape");
  await expect.poll(underWay).toEqual([]);
});
