import { expect } from "./support/console.ts";
import { chooseModel, rewrite, test } from "./support/slow-provider.ts";
import { expectSound } from "./support/soundness.ts";

const bodyOf = (model, content) => JSON.stringify({ model, messages: [{ role: "user", content }] });

async function leaveAndReturn(page) {
  await page.getByRole("link", { name: "Labs" }).click();
  await page.goBack();
  await page.reload();
}

async function openEdit(page, column) {
  await column.getByRole("button", { name: "More actions" }).click();
  await page.getByRole("menuitem", { name: "Edit and replay…" }).click();
}

test("edits to an agent and a spec last until they are discarded", async ({ page, ui }) => {
  const editor = page.locator(".view-lines");
  for (const [path, original] of [
    ["/agents", "instructions"],
    ["/experiments", "needle"],
  ]) {
    await page.goto(path);
    await rewrite(page, "half: done");
    if (path === "/agents") await page.getByRole("textbox", { name: "Agent name" }).fill("copy");
    await leaveAndReturn(page);
    await expect(editor).toHaveText("half: done");
    if (path === "/agents") await expect(page.getByRole("textbox", { name: "Agent name" })).toHaveValue("copy");
    await ui.button("Discard edits").click();
    await expect(editor).toContainText(original);
    await page.reload();
    await expect(editor).toContainText(original);
    await expect(ui.button("Discard edits")).toBeHidden();
  }
});

test("a note, the prices and an export's patterns outlast their dialogs", async ({ page, ui, product }) => {
  await page.goto(`/c/${await product.conversation("remember a=1")}`);
  const note = page.getByRole("textbox", { name: "Note" });
  const editor = page.getByRole("dialog").locator(".view-lines");
  const openPrices = async () => {
    await ui.openDrawer("Cost");
    await ui.button("Prices").click();
  };
  await ui.button("Bookmark this round").click();
  await note.fill("Half a thought");
  await page.keyboard.press("Escape");
  await openPrices();
  await rewrite(page, "half: done");
  await page.keyboard.press("Escape");
  await ui.button("Export").click();
  await page.getByRole("textbox", { name: /^Also redact/ }).fill("amber");
  await page.keyboard.press("Escape");
  await leaveAndReturn(page);

  await ui.button("Export").click();
  await expect(page.getByRole("textbox", { name: /^Also redact/ })).toHaveValue("amber");
  await ui.button("Discard edits").click();
  await expect(page.getByRole("textbox", { name: /^Also redact/ })).toHaveValue("");
  await page.keyboard.press("Escape");
  await ui.button("Bookmark this round").click();
  await expect(note).toHaveValue("Half a thought");
  await ui.button("Discard edits").click();
  await expect(note).toHaveValue("");
  await page.keyboard.press("Escape");
  await openPrices();
  await expect(editor).toHaveText("half: done");
  await ui.button("Discard edits").click();
  await expect(editor).toContainText("US dollars");
});

test("Escape closes what the editor has open first, and an edit of a request outlasts its dialog", async ({
  page,
  ui,
  product,
}) => {
  await product.agent(["remember a=1"], 5);
  await page.goto(`/c/${(await product.api("/conversations")).items[0].id}`);
  const dialog = page.getByRole("dialog", { name: "Edit and replay" });
  await openEdit(page, ui.original);
  await rewrite(page, bodyOf("small", "unfinished"));
  for (const [keys, widget] of [
    ["ControlOrMeta+f", ".find-widget.visible"],
    ["Control+Space", ".suggest-widget.visible"],
  ]) {
    await page.keyboard.press(keys);
    await expect(dialog.locator(widget)).toBeVisible();
    await page.keyboard.press("Escape");
    await expect(dialog.locator(widget)).toHaveCount(0);
    await expect(dialog).toBeVisible();
  }
  await page.keyboard.press("Escape");
  await expect(dialog).toBeHidden();
  await leaveAndReturn(page);
  await ui.button("Go on with your edit").click();
  await expect(dialog).toContainText("unfinished");
  await ui.button("Discard edits").click();
  await expect(dialog).toContainText("remember a=1");
  await ui.button("Cancel").click();
  await expect(ui.button("Go on with your edit")).toBeHidden();
});

test("an edited model is honoured on the chosen upstream only, and a replay can be edited further", async ({
  page,
  ui,
  product,
  provider,
}) => {
  provider.answer = (response) =>
    response.end(
      JSON.stringify({ choices: [{ message: { role: "assistant", content: `call ${provider.calls.length}` } }] }),
    );
  await product.agent(["remember a=1"], 5);
  await page.goto(`/c/${(await product.api("/conversations")).items[0].id}`);
  const status = page.getByRole("dialog").getByRole("status");
  const replay = ui.region("Replay");

  await openEdit(page, ui.original);
  await rewrite(page, bodyOf("mock/typed", "recall b"));
  await expect(status).toContainText(/It goes to the fixture model, on this machine.*stays in the bytes/);
  await ui.button("Replay").click();
  await expect(ui.answer(replay)).toContainText("missing");
  await expect(ui.button("Go on with your edit")).toBeHidden();
  expect(provider.calls).toEqual([]);

  await chooseModel(page, "mock", "big");
  await openEdit(page, ui.original);
  await expect(status).toContainText(`It goes to mock/big at ${provider.url}`);
  await expect(status).toContainText("“model” is sent as “big”");
  await rewrite(page, bodyOf("two words", "first"));
  await expect(ui.button("Replay")).toBeDisabled();
  await rewrite(page, bodyOf("typed", "first"));
  await expect(status).toContainText(`It goes to mock/typed at ${provider.url}`);
  await expectSound(page);
  await ui.button("Replay").click();
  await expect(ui.answer(replay)).toHaveText("call 1");

  await openEdit(page, replay);
  await expect(page.getByRole("dialog")).toContainText("first");
  await rewrite(page, bodyOf("typed", "second"));
  await expect(status).toContainText("It goes to mock/typed");
  await ui.button("Replay").click();
  await expect(ui.answer(replay)).toHaveText("call 2");
  expect(provider.calls.map(({ body }) => JSON.stringify(body))).toEqual([
    bodyOf("typed", "first"),
    bodyOf("typed", "second"),
  ]);
});
