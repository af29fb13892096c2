import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "./support/console.ts";

async function attach(ui, name, text) {
  const [chooser] = await Promise.all([ui.page.waitForEvent("filechooser"), ui.button("Attach files").click()]);
  await chooser.setFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  await expect(ui.button(`Remove ${name}`)).toBeVisible();
}

async function chooseModel(page, upstream, model?) {
  await page.getByTitle("The model that Send and Replay use").click();
  await page.getByLabel("Upstream").selectOption(upstream);
  if (model) await page.getByRole("textbox", { name: "Model" }).fill(model);
  await page.getByRole("button", { name: "Use for Send and Replay" }).click();
}

/** Restarts the product with the upstream `slow`, which never answers, and asks it for a summary of two turns. */
async function askSlowModelForSummary({ page, ui, product }) {
  const calls = [];
  const server = createServer((_, response) => calls.push(once(response, "close"))).listen(0, "127.0.0.1");
  await once(server, "listening");
  server.unref();
  await product.stop();
  product.flags = ["--upstream", `slow=http://127.0.0.1:${server.address().port}`];
  await product.start();
  await page.goto(`/c/${await product.conversation("remember a=1", "remember b=2")}`);
  await chooseModel(page, "slow", "big");
  await ui.button("Policy").click();
  await page.getByLabel("Summary of the rest").selectOption("slow/big");
  await ui.button("Policy").click();
  await expect(ui.history).toContainText("slow/big is called for the summary first");
  return calls;
}

test("a prompt, its file and its options outlast another page and a reload, and go once they are sent", async ({
  page,
  ui,
  product,
}) => {
  const id = await product.conversation("remember a=1");
  await page.goto(`/c/${id}`);
  await ui.prompt.fill('call react.read {"ref": "attachments/tides.txt"}');
  await attach(ui, "tides.txt", "high at noon");
  await ui.button("Options").click();
  await page.getByLabel("Wire format").selectOption("openai-chat");
  await page.getByRole("checkbox", { name: "Workspace map" }).uncheck();
  await page.getByRole("link", { name: "Agents" }).click();
  await page.goBack();
  await expect(ui.button("Remove tides.txt")).toBeVisible();
  await page.reload();
  await expect(ui.history).toContainText("map off");

  await ui.button("Send").dblclick();
  await expect(ui.answer()).toContainText("high at noon");
  await expect(ui.prompt).toHaveValue("");
  await expect(ui.button("Remove tides.txt")).toBeHidden();
  const { items } = await product.api(`/conversations/${id}/requests`);
  expect(items.at(-1)).toMatchObject({ turn: 2, format: "openai-chat" });
});

test("a file that is too large for the tab's storage outlasts another page, and a reload asks first", async ({
  page,
  ui,
  product,
}) => {
  await page.goto(`/c/${await product.conversation()}`);
  await attach(ui, "large.txt", "x".repeat(6_000_000));
  await page.getByRole("link", { name: "Agents" }).click();
  await page.goBack();
  const asked = page.waitForEvent("dialog");
  await page.evaluate(() => setTimeout(() => location.reload()));
  await (await asked).dismiss();
  await expect(ui.button("Remove large.txt")).toBeVisible();
});

test("a file that is attached during a turn goes with the follow-up", async ({ page, ui, product }) => {
  const id = await product.conversation();
  await page.goto(`/c/${id}`);
  await ui.prompt.fill('call wait {"ms": 100000}');
  await ui.button("Send").click();
  await expect(ui.history).toContainText(/wait 100000\s*no result yet/);
  await attach(ui, "tides.txt", "high at noon");
  await ui.prompt.fill("Use this table.");
  await page.getByRole("button", { name: "Follow up" }).click();
  await expect(ui.button("Remove tides.txt")).toBeHidden();
  await ui.button("Stop").click();
  await expect(ui.turn(1)).toContainText("stopped");
  await ui.send('call react.read {"ref": "conv:fi:turn_1.attachments/tides.txt"}', 2);
  await expect(ui.answer()).toContainText("high at noon");
});

test("back on the fixture, Send calls no model for the summary", async ({ page, ui, product }) => {
  const calls = await askSlowModelForSummary({ page, ui, product });
  await chooseModel(page, "fixture");
  await expect(ui.history).not.toContainText("slow/big");
  await ui.send("recall a", 3);
  await expect(ui.original).toContainText("a summary");
  expect(calls).toEqual([]);
});

test("while a summary hangs, the prompt stays, and Cancel ends the call", async ({ page, ui, product }) => {
  const calls = await askSlowModelForSummary({ page, ui, product });
  await ui.prompt.fill("recall a");
  await ui.button("Send").click();
  await expect(ui.history).toContainText("Waiting for slow/big to write the summary");
  await page.getByRole("link", { name: "Agents" }).click();
  await page.goBack();
  await expect.poll(() => calls.length).toBe(1);
  await ui.history.getByRole("button", { name: "Cancel" }).click();
  await calls[0];
  await expect(ui.prompt).toHaveValue("recall a");
  await expect(ui.button("Send")).toBeEnabled();
  await expect(ui.turn(3)).toBeHidden();
  await expect(page.getByRole("alert")).toBeHidden();
});
