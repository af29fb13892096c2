import { join } from "node:path";
import { expect, test } from "./support/console.ts";

test("a conversation is renamed and deleted", async ({ page, ui, product }) => {
  await page.goto(`/c/${await product.conversation("hello")}`);
  await ui.button("Conversation: hello").click();
  await page.getByRole("menuitem", { name: "Rename" }).click();
  await page.getByRole("textbox", { name: "Title" }).fill("Field notes");
  await page.keyboard.press("Enter");
  await expect(page).toHaveTitle("Field notes · Context Lab");

  const address = page.url();
  await ui.button("Conversation: Field notes").click();
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await ui.button("Delete").click();
  await expect(page.getByText("See what the model could see")).toBeVisible();
  expect((await product.api("/conversations")).items).toEqual([]);
  await page.goto(address);
  await expect(page.getByText("This conversation is not in the store")).toBeVisible();
});

test("a delete names the sub-agents that go with a conversation, and the fork that stays", async ({
  page,
  ui,
  product,
}) => {
  const ask = async (session, parent) => {
    const headers = { "x-session-id": session, ...(parent && { "x-parent-session-id": parent }) };
    const data = { model: "fixture", messages: [{ role: "user", content: `Task of the ${session}` }] };
    expect((await page.request.post("/proxy/fixture/v1/chat/completions", { headers, data })).ok()).toBe(true);
  };
  await ask("lead", undefined);
  await ask("scout", "lead");
  await ask("runner", "scout");
  const [lead] = (await product.api("/conversations")).items;
  const fork = await product.api(`/conversations/${lead.id}/fork`, { turn: 1 });
  await page.goto("/");
  await page.getByRole("button", { name: `Delete ${lead.title}`, exact: true }).click();
  await expect(page.getByRole("dialog")).toContainText("also deletes 2 conversations of its sub-agents and side jobs");
  await expect(page.getByRole("dialog")).toContainText("1 fork will stay");
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.locator(".row-title")).toHaveCount(1);
  await page.goto(`/c/${fork.id}`);
  await expect(ui.history).toContainText("Task of the lead");
});

test("a delete takes a guessed side job only if it is ticked", async ({ page, product }) => {
  const prompt = { role: "user", content: "Where are the jam jars?" };
  const ask = async (system, content) => {
    const data = {
      model: "fixture",
      messages: [
        { role: "system", content: system },
        { ...prompt, content },
      ],
    };
    expect((await page.request.post("/proxy/fixture/v1/chat/completions", { data })).ok()).toBe(true);
  };
  await ask("You keep the pantry.", prompt.content);
  await ask("You are a guardrail.", `Check: ${prompt.content}`);
  await ask("You are a title generator.", `Name: ${prompt.content}`);
  await page.goto("/");
  await page.getByRole("button", { name: `Delete ${prompt.content}`, exact: true }).click();
  await page.getByRole("checkbox", { name: `Name: ${prompt.content}` }).check();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect
    .poll(async () => (await product.api("/conversations")).items)
    .toMatchObject([{ title: `Check: ${prompt.content}`, parent: null }]);
});

test("what a command or a script adds shows without a reload", async ({ page, ui, product }) => {
  await page.goto("/");
  await expect(page.getByText("See what the model could see")).toBeVisible();
  const { conversations } = await product.command("lab", "run", "codeword");
  const lines = await page.locator(".list-table time").evaluate((time) => {
    time.textContent = "May 28, 2026";
    const range = document.createRange();
    range.selectNodeContents(time);
    return range.getClientRects().length;
  });
  expect(lines).toBe(1);
  await page.getByRole("link", { name: "The codeword" }).click();
  await expect(ui.turn(2)).toBeVisible();
  await product.api(`/conversations/${conversations[0]}/turns`, { text: "js 6 * 7" });
  await expect(ui.answer()).toContainText("42");
});

test("a turn cut off by a crash shows as interrupted, and the conversation goes on", async ({ page, ui, product }) => {
  await page.goto(`/c/${await product.conversation("remember codeword=amber")}`);
  await ui.prompt.fill("js for (;;) {}\n".repeat(8));
  await ui.button("Send").click();
  await expect(ui.history.getByRole("button", { name: /^Run / }).first()).toBeVisible();
  await product.stop("SIGKILL");
  await product.start();
  await expect(ui.turn(2)).toContainText("interrupted");
  await ui.send("recall codeword", 3);
  await expect(ui.answer()).toHaveText("codeword=amber");
  await expect(ui.original).toContainText("the call never got its result");
});

test("markup in a prompt or a title stays text", async ({ page, ui, product }) => {
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
  await page.goto(`/c/${await product.conversation(markup)}`);
  await expect(ui.history).toContainText(markup);
  await expect(ui.original).toContainText(markup);
  await expect(ui.button(`Conversation: ${markup}`)).toBeVisible();
  await expect(page.locator("img")).toHaveCount(0);
});

test("a prompt that the server refuses is kept, with the reason", async ({ page, ui, product }) => {
  await page.goto(`/c/${await product.conversation("hello")}`);
  await expect(ui.turn(1)).toBeVisible();
  await product.stop();
  await ui.prompt.fill("a long thought");
  await ui.button("Send").click();
  await expect(page.locator(".notice")).toContainText("does not answer");
  await expect(ui.prompt).toHaveValue("a long thought");
});

test("a part of the console that cannot be loaded leaves the rest of the page", async ({ page, ui, product }) => {
  await page.route(/assets\/diff-view-.*\.js/, (route) => route.abort());
  await page.goto(`/c/${await product.conversation("hello")}`);
  await ui.prompt.fill("a long thought");
  await ui.tab("Diff").click();
  await expect(page.getByRole("alert")).toContainText("could not be loaded");
  await expect(ui.prompt).toHaveValue("a long thought");
});

test("a deleted conversation that returns from an older, redacted export shows nothing of before", async ({
  page,
  ui,
  product,
}) => {
  const id = await product.conversation("remember door=plum", "recall door");
  const { file } = await product.command("export", id, "--redact", "plum", "--out", join(product.folder, "a.json"));
  for (const text of ["remember a=1", "remember b=2"]) await product.api(`/conversations/${id}/turns`, { text });
  await page.goto(`/c/${id}`);
  await expect(ui.history).toContainText("remember door=plum");
  await ui.button("Previous round").click();
  await ui.button("Previous round").click();
  await expect(ui.answer()).toHaveText("door=plum");

  await page.request.delete(`/api/conversations/${id}`);
  await expect(page.getByText("This conversation is not in the store")).toBeVisible();
  await product.command("import", file);
  await expect(ui.original).toContainText("altered by redaction");
  await expect(ui.history).toContainText("remember door=");
  await expect(ui.history.locator("[data-turn]")).toHaveCount(2);
  await expect(page.locator("main")).not.toContainText("plum");
});

const setHidden = (page, value) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);

test("a tab that was hidden while its conversation was replaced by a redacted one shows nothing of before", async ({
  page,
  ui,
  product,
}) => {
  const id = await product.conversation("remember door=plum", "recall door");
  const { file } = await product.command("export", id, "--redact", "plum", "--out", join(product.folder, "a.json"));
  await page.goto(`/c/${id}`);
  await expect(ui.history).toContainText("remember door=plum");
  await expect(ui.answer()).toHaveText("door=plum");

  await setHidden(page, true);
  await page.request.delete(`/api/conversations/${id}`);
  await product.command("import", file);
  await setHidden(page, false);
  await expect(ui.history).toContainText("remember door=[redacted 1]");
  await expect(ui.history.locator("[data-turn]")).toHaveCount(2);
  await expect(page.locator("main")).not.toContainText("plum");
});

test("so do the list's search and a comparison", async ({ page, product }) => {
  const id = await product.conversation("hello", "remember door=plum");
  const other = await product.conversation("hello", "remember door=fig");
  const { file } = await product.command("export", id, "--redact", "plum", "--out", join(product.folder, "a.json"));
  const comparing = await page.context().newPage();
  await page.goto("/?q=door");
  await comparing.goto(`/compare?a=${id}&b=${other}`);
  for (const tab of [page, comparing]) {
    await expect(tab.locator("body")).toContainText("plum");
    await setHidden(tab, true);
  }
  await page.request.delete(`/api/conversations/${id}`);
  await product.command("import", file);
  for (const tab of [page, comparing]) {
    await setHidden(tab, false);
    await expect(tab.locator("body")).not.toContainText("plum");
    await expect(tab.locator("body")).toContainText("fig");
  }
});
