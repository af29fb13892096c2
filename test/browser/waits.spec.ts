import { expect } from "./support/console.ts";
import { chooseModel, rewrite, test } from "./support/slow-provider.ts";
import { expectSound } from "./support/soundness.ts";

const PROMPTS = ["remember a=1", "remember b=2", "recall a"];
const openCalls = (provider) => expect.poll(() => provider.calls.map(({ isOpen }) => isOpen));
const lastRequest = async (product, id) =>
  (await product.api(`/conversations/${id}/requests?replays=true`)).items.at(-1);
const overloaded = (response) =>
  response.writeHead(503, { "retry-after": "60" }).end('{"error":{"message":"overloaded"}}');

test("a replay that hangs can be stopped, also after a reload, and so can its summary", async ({
  page,
  ui,
  product,
  provider,
}) => {
  const id = await product.conversation(...PROMPTS);
  await page.goto(`/c/${id}`);
  await chooseModel(page, "mock", "big");
  await page.getByRole("button", { name: /^Replay with this selection/ }).click();
  await expect(ui.region("Waiting")).toContainText("Replay: Waiting for mock/big");
  await expectSound(page);
  await ui.button("Stop the replay").click();
  await expect(ui.answer(ui.region("Replay"))).toContainText("The call was stopped");
  await openCalls(provider).toEqual([false]);

  await page.getByRole("button", { name: /^Replay with this selection/ }).click();
  await openCalls(provider).toEqual([false, true]);
  await page.reload();
  await ui.button("Stop the replay").click();
  await expect(ui.region("Waiting")).toBeHidden();
  await openCalls(provider).toEqual([false, false]);
  expect(await lastRequest(product, id)).toMatchObject({ purpose: "replay", status: "interrupted" });

  await ui.button("None").click();
  await ui.button("Policy").click();
  await page.getByLabel("Summary of the rest").selectOption({ index: 2 });
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: /^Replay with this selection/ }).click();
  await ui.button("Stop the summary").click();
  await expect(page.locator(".notice")).toContainText("The summary was stopped, so the replay was not sent.");
  await openCalls(provider).toEqual([false, false, false]);
  expect(await lastRequest(product, id)).toMatchObject({ purpose: "summary", status: "interrupted" });
});

test("the wait for a retry shows as that, in a replay and in a turn, and can be stopped", async ({
  page,
  ui,
  product,
  provider,
}) => {
  provider.answer = overloaded;
  await page.goto(`/c/${await product.conversation("remember a=1")}`);
  await chooseModel(page, "mock", "big");
  await page.getByRole("button", { name: /^Replay with this selection/ }).click();
  const waiting = /Waiting to retry mock\/big at .*overloaded/;
  await expect(ui.region("Waiting")).toContainText(waiting);
  await ui.button("Show").click();
  await expect(ui.answer(ui.region("Replay"))).toContainText(waiting);
  await expect(ui.region("Replay")).not.toContainText("failed");
  await ui.button("Stop the replay").click();
  await expect(ui.region("Replay")).toContainText("No answer: failed");
  // The replay's own answer comes last, and shows its ticks again.
  await expect(page.getByRole("button", { name: /^Replay with this selection/ })).toBeEnabled();

  await ui.prompt.fill("hello");
  await expect(ui.button("Send")).toBeEnabled();
  await ui.prompt.press("Enter");
  await expect(ui.answer()).toContainText(waiting);
  await expect(ui.original).not.toContainText("failed");
  await expect(page.getByRole("button", { name: /^Turn 2, round 1: .* tokens, waiting to retry/ })).toBeVisible();
  await ui.button("Stop").click();
  await expect(ui.original).toContainText("No answer: failed");
  expect(provider.calls).toHaveLength(2);
});

test("the composer says that Send waits while its summary waits for a retry", async ({
  page,
  ui,
  product,
  provider,
}) => {
  provider.answer = overloaded;
  await page.goto(`/c/${await product.conversation(...PROMPTS)}`);
  await chooseModel(page, "mock", "big");
  await ui.button("Policy").click();
  await page.getByLabel("Summary of the rest").selectOption("mock/big");
  await ui.prompt.fill("hello");
  await ui.prompt.press("Enter");
  await expect(ui.region("Waiting")).toContainText("Waiting to retry mock/big");
  await expect(ui.history).toContainText("Waiting for mock/big to write the summary");
  await ui.button("Cancel").click();
  await expect(ui.history).toContainText("mock/big is called for the summary first");
  await expect(ui.prompt).toHaveValue("hello");
  expect(provider.calls).toHaveLength(1);
});

test("a bisect names the model that it calls, and Cancel, Stop, a reload and leaving each hang up", async ({
  page,
  ui,
  product,
  provider,
}) => {
  const id = await product.conversation(...PROMPTS);
  const drawer = ui.region("Drawer");
  await page.goto(`/c/${id}`);
  await chooseModel(page, "mock", "big");
  await ui.openDrawer("Bisect");
  await drawer.getByRole("textbox").fill("a=1");
  await expect(drawer).toContainText(`calls to mock/big at ${provider.url}`);
  await ui.button("Find the turns").dblclick({ delay: 50 });
  await expect(drawer.getByRole("status")).toContainText("Waiting for call 1");
  await openCalls(provider).toEqual([true]);
  await chooseModel(page, "fixture");
  await expect(drawer).toContainText("calls to mock/big");
  await ui.button("Cancel").click();
  await expect(drawer.getByRole("status")).toContainText("It was cancelled");
  await openCalls(provider).toEqual([false]);

  await chooseModel(page, "mock", "big");
  const ends = [
    () => ui.button("Stop the replay").click(),
    () => page.reload(),
    () => page.getByRole("link", { name: "Agents" }).click(),
  ];
  for (const [at, end] of ends.entries()) {
    await ui.openDrawer("Bisect");
    await ui.button("Find the turns").click();
    await openCalls(provider).toEqual([...Array(at + 1).fill(false), true]);
    await end();
    await openCalls(provider).toEqual(Array(at + 2).fill(false));
    await expect.poll(async () => (await lastRequest(product, id)).status).toBe("interrupted");
  }
});

test("an experiment names its model beside Run, starts once, and shows what it waits for", async ({
  page,
  ui,
  product,
  provider,
}) => {
  await page.goto("/experiments");
  await expect(page.getByRole("link", { name: "Experiments" })).toHaveAttribute("aria-current", "page");
  await expect(page.getByText("fixture model · offline")).toBeHidden();
  await expect(ui.region("Spec")).toContainText("nothing leaves this machine");
  await rewrite(
    page,
    "{ dataset: { format: needle, samples: 1, turns: 50, questions: 1 }, model: mock/big, maxCalls: 5, selections: { all: {} } }",
  );
  await expect(ui.region("Spec")).toContainText(`It asks mock/big at ${provider.url}, in at most 5 calls`);
  await ui.button("Run").evaluate((button) => [button.click(), button.click()]);
  const run = ui.region("Experiment");
  await expect(run.getByRole("status")).toContainText("Waiting for mock/big");
  expect((await product.api("/experiments")).items).toHaveLength(1);

  // The second click of a double click finds Resume where Cancel was.
  await ui.button("Cancel").hover();
  await page.mouse.down();
  await page.mouse.up();
  await expect(ui.button("Resume on mock/big")).toBeEnabled();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await openCalls(provider).toEqual([false]);
  await expect(run).toContainText(`It asks mock/big at ${provider.url}`);

  provider.answer = overloaded;
  await ui.button("Resume on mock/big").click();
  await expect(run.getByRole("status")).toContainText(/Waiting to retry.*overloaded/);
  await ui.button("Cancel").click();
  await expect(run.getByRole("status")).toContainText("It was cancelled");
  expect(provider.calls).toHaveLength(2);
});

test("two clicks make one of whatever a button makes", async ({ page, ui, product }) => {
  const posts = [];
  page.on(
    "request",
    (request) => request.method() !== "GET" && posts.push(new URL(request.url()).pathname.split("/").at(-1)),
  );
  const twice = async (button, route, outcome) => {
    posts.length = 0;
    await expect(button).toBeEnabled();
    await button.evaluate((element) => [element.click(), element.click()]);
    await outcome();
    expect(posts.filter((each) => each === route)).toEqual([route]);
  };
  await page.goto("/");
  await twice(ui.button("New conversation"), "conversations", () => expect(ui.prompt).toBeVisible());
  await page.goto("/labs");
  await twice(ui.button("Run the lab codeword"), "run", () => expect(ui.history).toBeVisible());
  const id = await product.conversation(...PROMPTS);
  await page.goto(`/c/${id}`);
  const replay = page.getByRole("button", { name: /^Replay with this selection/ });
  await twice(replay, "replay", () => expect(ui.answer(ui.region("Replay"))).toHaveText("a=1"));
  await ui.button("Bookmark this replay").click();
  await page.getByRole("textbox", { name: "Note" }).fill("Here.");
  await twice(ui.button("Save"), "bookmark", () => expect(page.getByRole("dialog")).toBeHidden());
  await ui.button("Export").click();
  const dialog = page.getByRole("dialog");
  await twice(dialog.getByRole("button", { name: "Export" }), "export", () => expect(dialog).toBeHidden());
  await twice(ui.button("Fork after turn 2"), "fork", () => expect(ui.history).toContainText("Forked from"));

  // The replay is back before the second click of this double click lands.
  await page.goto(`/c/${id}?drawer=replays`);
  await replay.click();
  await expect(ui.tab("Replays (2)")).toBeVisible();
  await expect(replay).toBeEnabled();
  await replay.hover();
  posts.length = 0;
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  // A button that starts no work takes every click.
  await ui.button("Previous round").dblclick();
  await expect(ui.region("Request")).toContainText("turn 1 · round 1");
  expect(posts).not.toContain("replay");
});
