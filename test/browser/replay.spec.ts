import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "./support/console.ts";
import { chooseModel, test } from "./support/slow-provider.ts";
import { expectSound } from "./support/soundness.ts";

const PROMPTS = ["Staging listens on 7044.", "Tidy the imports.", "Rename the module.", "Which port was it?"];
const message = (text) => ({ id: "m", type: "message", role: "assistant", content: [{ type: "text", text }] });

/** Imports the calls that an agent with a window of two turns made to `origin`, and opens them tracing the port. */
async function openCapture(page, product, origin, model = "house-1") {
  const turns = [];
  const entries = PROMPTS.map((content, at) => {
    const messages = [...turns.slice(-2).flat(), { role: "user", content }];
    const text = `Reply ${at + 1}.`;
    turns.push([messages.at(-1), { role: "assistant", content: text }]);
    const postData = { text: JSON.stringify({ model, max_tokens: 50, messages }) };
    return {
      request: { method: "POST", url: `${origin}/v1/messages`, headers: [], postData },
      response: { status: 200, headers: [], content: { text: JSON.stringify(message(text)) } },
    };
  });
  const file = join(product.folder, "agent.har");
  writeFileSync(file, JSON.stringify({ log: { entries } }));
  await product.command("import", file);
  const { items } = await product.api("/conversations");
  await page.goto(`/c/${items[0].id}?q=7044`);
}

test("putting a turn back offers the captured model first, and calls it only when it is chosen", async ({
  page,
  ui,
  product,
  provider,
}) => {
  provider.answer = (response) => response.end(JSON.stringify(message("It was 7044.")));
  await openCapture(page, product, provider.url, "claude-sonnet-4-5");
  await ui.button("Put turn 1 back and replay").click();
  const offer = ui.region("The captured model");
  await expect(offer).toContainText(`One call to mock/claude-sonnet-4-5 at ${provider.url}.`);
  await expect(offer).toContainText(/Estimated cost: .*\$/);
  await expectSound(page);
  await page.keyboard.press("Enter");

  await ui.button("Check offline").click();
  const replay = ui.region("Replay");
  await expect(replay.getByRole("status", { name: "Offline check" })).toContainText(
    "“7044” is now in the request. What claude-sonnet-4-5 would answer is unknown",
  );
  await expect(replay).not.toContainText("I am the fixture");
  expect(provider.calls).toEqual([]);

  await ui.button("Ask claude-sonnet-4-5…").click();
  await ui.button("Replay on mock/claude-sonnet-4-5").click();
  await expect(ui.answer(replay)).toHaveText("It was 7044.");
  expect(provider.calls.map(({ body }) => JSON.stringify(body.messages).includes("7044"))).toEqual([true]);
});

test("a host that only a file names is not offered, and another upstream gets the request converted", async ({
  page,
  ui,
  product,
  provider,
}) => {
  provider.answer = (response) =>
    response.end(JSON.stringify({ choices: [{ message: { role: "assistant", content: "Port 7044." } }] }));
  await openCapture(page, product, "https://models.example");
  await chooseModel(page, "mock", "big");
  await ui.button("Put turn 1 back and replay").click();
  const offer = ui.region("The captured model");
  await expect(offer).toContainText("No upstream is set up for https://models.example");
  await expect(offer).toContainText("The cost is unknown");
  await expect(offer.getByRole("button", { name: /^Replay/ })).toHaveCount(0);
  await expect(ui.region("The top bar's model")).toContainText("converted to OpenAI Chat");
  await ui.button("Replay on mock/big").click();
  await expect(ui.answer(ui.region("Replay"))).toHaveText("Port 7044.");
  await expect(ui.region("Replay")).toContainText("converted from Anthropic Messages to OpenAI Chat");
});

test("an offline bisect of a capture tells what the requests held, and stays with its request", async ({
  page,
  ui,
  product,
  provider,
}) => {
  await openCapture(page, product, provider.url);
  await ui.openDrawer("Bisect");
  const drawer = ui.region("Drawer");
  await expect(drawer.getByRole("radio").first()).toHaveAccessibleName("mock/house-1, which got this request");
  await ui.button("Find the turns").click();
  const found = "The request holds “7044” with just turn 1.";
  await expect(drawer.getByRole("status")).toContainText(found);
  await expect(drawer.getByRole("status")).toContainText("house-1 was not asked");
  await expectSound(page);

  await ui.button("Previous round").click();
  await expect(drawer).toContainText("The answer to turn 3");
  await expect(drawer.getByRole("status")).toBeEmpty();
  await ui.button("Next round").click();
  await expect(drawer.getByRole("status")).toContainText(found);
  await page.reload();
  await ui.openDrawer("Bisect");
  await expect(drawer.getByRole("status")).toContainText(found);
  expect(provider.calls).toEqual([]);
});

test("an exported page gives the console's figure for a turn that is put back, and bisects", async ({
  page,
  ui,
  product,
}) => {
  const id = await product.conversation("remember a=1");
  await product.api(`/conversations/${id}/turns`, { text: "recall a", selection: { turns: [] } });
  const { file } = await product.command("export", id, "--out", join(product.folder, "page.html"));
  const figures = [];
  for (const address of [`/c/${id}`, pathToFileURL(file).href]) {
    await page.goto(address);
    await ui.button("Put it back and replay").click();
    figures.push(await ui.region("Replay").getByTitle("Against the request on the left").textContent());
  }
  expect(figures[0]).toMatch(/^\+\d+ tokens$/);
  expect(figures[1]).toBe(figures[0]);

  await ui.openDrawer("Bisect");
  await ui.region("Drawer").getByRole("textbox").fill("a=1");
  await ui.button("Find the turns").click();
  await expect(ui.region("Drawer").getByRole("status")).toContainText("with just turn 1");
});
