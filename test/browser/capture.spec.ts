import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "./support/console.ts";

const FORGETFUL = ["remember codeword=amber", "remember room=12", "remember floor=3", "what is the codeword?"];

test("a captured agent shows up live, and the turn that it dropped can be put back", async ({ page, ui, product }) => {
  await page.goto("/");
  await expect(page.getByText(`OPENAI_BASE_URL=${product.url}/proxy/openai/v1`)).toBeVisible();
  await product.agent(FORGETFUL, 2);
  await page.getByRole("link", { name: "remember codeword=amber" }).click();

  await expect(ui.turn(1)).toContainText("left out · the agent kept only later turns (inferred)");
  await expect(ui.answer()).toHaveText("codeword is missing from the supplied context.");
  await expect(ui.prompt).toBeHidden();
  await ui.button("Put it back and replay").click();
  await expect(ui.answer(ui.region("Replay"))).toHaveText("codeword=amber");

  await ui.checkbox(1).uncheck();
  await expect(ui.region("Preview")).toContainText("same bytes");
  await ui.tab("HTTP").click();
  await expect(ui.original).toContainText("POST /v1/chat/completions");
  await expect(ui.original).toContainText("it repeats messages of this conversation");
});

test("a captured request can be edited and replayed, and copied as curl", async ({ page, ui, product, context }) => {
  await product.agent(FORGETFUL, 2);
  const { items } = await product.api("/conversations");
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto(`/c/${items[0].id}`);

  await ui.button("More actions").click();
  await page.getByRole("menuitem", { name: "Copy as curl" }).click();
  await expect(page.getByRole("status").filter({ hasText: "Copied" })).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toContain(
    `'${product.url}/proxy/fixture/v1/chat/completions'`,
  );

  await ui.button("More actions").click();
  await page.getByRole("menuitem", { name: "Edit and replay…" }).click();
  const dialog = page.getByRole("dialog");
  // A click that lands while the editor is still starting may not move the cursor.
  await expect(async () => {
    await dialog.getByText("what is the codeword?").click();
    await expect(dialog.locator(".active-line-number")).toHaveText("26", { timeout: 1000 });
  }).toPass();
  await page.keyboard.press("End");
  await page.keyboard.press("Backspace");
  await expect(dialog.getByRole("status")).toContainText("the body is not JSON");
  await expect(ui.button("Replay")).toBeDisabled();
  await page.keyboard.type('\\nrecall room"');
  await ui.button("Replay").click();
  await expect(ui.answer(ui.region("Replay"))).toContainText("room=12");
  await expect(ui.region("Replay")).toContainText("an edit removed or changed a user block");
});

test("context that the provider held, a token count and a body that is no request are each shown as such", async ({
  page,
  ui,
  product,
}) => {
  const first = await product.proxied("/responses", { model: "small", input: "remember codeword=amber" });
  const next = { model: "small", input: "recall codeword", previous_response_id: first.id };
  await product.proxied("/responses/input_tokens", next);
  await product.proxied("/responses", next);
  await product.proxied("/responses", '{"model": ');
  const { items } = await product.api("/conversations");

  await page.goto(`/c/${items[0].id}?tab=blocks`);
  await ui.button("2 blocks held").click();
  await expect(page.getByRole("dialog")).toContainText("The provider held 2 blocks from earlier calls");
  await page.keyboard.press("Escape");
  await expect(ui.original.getByRole("button", { name: /remember codeword=amber held/ })).toBeVisible();
  await ui.openDrawer("Other calls (1)");
  await ui
    .region("Drawer")
    .getByRole("button", { name: /token count/ })
    .click();
  await expect(ui.answer()).toHaveText(/^\d+ tokens$/);

  await page.goto(`/c/${items[1].id}`);
  await expect(ui.original).toContainText("This body cannot be read as a request");
});

test("a real model is chosen by name, and its reply shows as it streams", async ({ page, ui, product }) => {
  const chunk = (delta, reason = null) =>
    `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: reason }] })}\n\n`;
  const mock = createServer().listen(0, "127.0.0.1");
  await once(mock, "listening");
  const address = `http://127.0.0.1:${mock.address().port}`;
  await product.stop();
  product.flags = ["--upstream", `local=${address}`, "--upstream", `openai=${address}`];
  await product.start();
  await page.goto(`/c/${await product.conversation()}`);

  await ui.button("fixture model · offline").click();
  await page.getByLabel("Upstream").selectOption("openai");
  await expect(page.getByText("Set OPENAI_API_KEY")).toBeVisible();
  await expect(ui.button("Use for Send and Replay")).toBeDisabled();
  await page.getByLabel("Upstream").selectOption("local");
  await page.getByRole("textbox", { name: "Model" }).fill("tiny");
  await ui.button("Use for Send and Replay").click();

  const asked = once(mock, "request");
  await ui.prompt.fill("Hello.");
  await ui.button("Send").click();
  const [request, response] = await asked;
  expect(JSON.parse(Buffer.concat(await request.toArray()))).toMatchObject({ model: "tiny", stream: true });
  response.write(chunk({ content: "Good " }));
  await expect(ui.answer()).toHaveText("Good");
  response.end(chunk({ content: "morning." }, "stop"));
  await expect(ui.answer()).toHaveText("Good morning.");
  await expect(ui.original).toContainText("Answer · local/tiny");
  mock.close();
});
