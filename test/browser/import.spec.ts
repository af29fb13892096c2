import { expect, test } from "./support/console.ts";

const call = { id: "call_1", type: "function", function: { name: "find_order", arguments: '{"id": 7}' } };
const TRANSCRIPT = [
  { role: "system", content: "You help a shop's customers." },
  { role: "user", content: "Hello." },
  { role: "assistant", content: "How can I help?" },
  { role: "user", content: "Where is order 7?" },
  { role: "assistant", content: null, tool_calls: [call] },
  { role: "tool", tool_call_id: "call_1", content: '{"carrier": "Northline"}' },
  { role: "assistant", content: "It is on its way." },
];

test("a dropped transcript can be inspected, toggled and continued", async ({ page, ui }) => {
  await page.goto("/");
  await ui.drop("shop.json", JSON.stringify(TRANSCRIPT));
  await expect(ui.region("Request").getByText("reconstructed", { exact: true })).toBeVisible();
  await expect(ui.region("Rounds").getByRole("button", { name: /^Turn/ })).toHaveCount(3);
  await expect(ui.answer()).toHaveText("It is on its way.");
  await expect(ui.region("Workspace map")).toContainText("inferred");

  await ui.tickOnly([1]);
  await ui.send("recall carrier", 3);
  await expect(ui.answer()).toHaveText("carrier is missing from the supplied context.");
  await ui.checkbox(2).check();
  await ui.button("Replay with this selection").click();
  await expect(ui.answer(ui.region("Replay"))).toHaveText("carrier=Northline");

  await ui.history.getByRole("checkbox", { name: "Step 6" }).uncheck();
  await ui.button("Replay with this selection").click();
  await expect(ui.answer(ui.region("Replay"))).toHaveText("carrier is missing from the supplied context.");
  await expect(ui.region("Replay")).toContainText("its step is unselected");
});

test("a file that is no transcript is refused by name", async ({ page, product, ui }) => {
  await page.goto("/");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), ui.button("Choose files").click()]);
  await chooser.setFiles({ name: "prices.json", mimeType: "application/json", buffer: Buffer.from('{"tea": 3}') });
  await expect(page.getByRole("alert")).toContainText("prices.json is no transcript");
  expect((await product.api("/conversations")).items).toEqual([]);
});

test("a long conversation renders only what is in view, and counts what arrives out of view", async ({
  page,
  ui,
  product,
}) => {
  const messages = Array.from({ length: 1500 }, (_, index) => [
    { role: "user", content: `question ${index + 1}` },
    { role: "assistant", content: `answer ${index + 1}` },
  ]);
  await page.goto("/");
  await ui.drop("long.json", JSON.stringify(messages.flat()));
  await expect(ui.history.getByText("answer 1500")).toBeInViewport();
  await expect(ui.answer()).toHaveText("answer 1500");
  expect(await page.locator(".entry, .message, .bar").count()).toBeLessThan(200);

  await ui.history.locator(".pane-body").evaluate((list) => list.scrollTo(0, 0));
  await expect(ui.history.getByText("question 1", { exact: true })).toBeInViewport();
  const id = new URL(page.url()).pathname.split("/").at(-1);
  await product.api(`/conversations/${id}/turns`, { text: "remember a=1", selection: { recent: 1 } });
  await expect(ui.button("4 new events")).toBeVisible();
  await expect(ui.history.getByText("question 1", { exact: true })).toBeInViewport();
  await ui.button("4 new events").click();
  await expect(ui.history.getByText("Saved a.")).toBeInViewport();

  await ui.button("Last 3").click();
  await ui.history.locator(".pane-body").evaluate((list) => list.scrollTo(0, 0));
  await expect(ui.history.getByText("question 1", { exact: true })).toBeInViewport();
  await ui.send("remember b=2", 1502);
  await expect(ui.history.getByText("Saved b.")).toBeInViewport();
});

test("each import under way can be cancelled, and shows no progress but its own", async ({ page, ui }) => {
  const items = [
    { name: "first.json", done: 1, total: 4 },
    { name: "second.json", done: 0, total: 0 },
    { name: "elsewhere.json", done: 9, total: 10 },
  ];
  await page.route("**/api/imports*", (route) => route.fulfill({ json: { items, next: null } }));
  await page.route(/api\/import\?name=(first|second)/, () => undefined);
  await page.goto("/");
  await ui.drop("prices.json", '{"tea": 3}');
  await expect(page.getByRole("alert")).toContainText("prices.json is no transcript");
  const bar = page.getByRole("progressbar", { name: "Importing" });

  await ui.drop("first.json", JSON.stringify(TRANSCRIPT));
  await expect(bar).toHaveAttribute("value", "1");
  await ui.drop("second.json", JSON.stringify(TRANSCRIPT));
  await expect(page.getByText("Importing second.json")).toBeVisible();
  await expect(bar).not.toHaveAttribute("value");
  await ui.button("Cancel").click();
  await expect(page.getByRole("alert")).toContainText("The import was cancelled at second.json.");

  await ui.button("Dismiss").click();
  await expect(page.getByText("Importing first.json")).toBeVisible();
  await ui.button("Cancel").click();
  await expect(page.getByRole("alert")).toContainText("The import was cancelled at first.json.");
});

test("only a request has a front, and the row before turn 1 says what its size leaves out", async ({
  page,
  ui,
  product,
}) => {
  const [{ id }] = (await product.api("/import", TRANSCRIPT)).conversations;
  await page.goto(`/c/${id}`);
  await expect(ui.turn(0)).toHaveText(/^Before turn 1\d+ tok without tools$/);
  await ui.tab("Blocks").click();
  await expect(ui.original).toContainText("Front");
  await expect(ui.history).not.toContainText("Front");
});
