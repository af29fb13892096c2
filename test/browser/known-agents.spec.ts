import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

test("a known agent's capture names the agent and its side calls, and a summary leads to its call", async ({
  page,
  ui,
  product,
}) => {
  const tools = [{ name: "read", input_schema: { type: "object" } }];
  const call = async (system, texts, more = {}) => {
    const messages = texts.map((content, at) => ({ role: at % 2 ? "assistant" : "user", content }));
    const response = await fetch(`${product.url}/proxy/fixture/v1/messages`, {
      method: "POST",
      headers: { "x-session-id": "s", "user-agent": "opencode/1.0.0" },
      body: JSON.stringify({ model: "small", max_tokens: 64, system, messages, ...more }),
    });
    return (await response.json()).content[0].text;
  };
  const own = "You write code.\n<env>\n  Working directory: /srv/jam\n</env>";
  await call("You are a title generator.", ["remember title=jars"]);
  await call(own, ["remember gate=42"], { tools });
  const summary = await call("You are a context summarization agent.", ["remember summary=short"]);
  await call(own, ["What did we do so far?", summary, "recall gate"], { tools });

  await page.goto("/");
  await expect(page.getByRole("cell", { name: "opencode · captured" })).toBeVisible();
  const [{ id }] = (await product.api("/conversations")).items;
  await page.goto(`/c/${id}?q=${encodeURIComponent("gate=42")}`);
  await expect(page.getByTitle("/srv/jam", { exact: true })).toContainText("opencode · jam");
  await ui.openDrawer(/^Other calls/);
  await expect(page.getByRole("button", { name: /^before turn 1 · title call/ })).toBeVisible();

  await ui.button("Show what the summary replaced").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("link", { name: "The call that wrote it" })).toBeVisible();
  await expectSound(page);
  await dialog.getByRole("link", { name: "The call that wrote it" }).click();
  await expect(dialog).toBeHidden();
  await expect(ui.region("Request")).toContainText("turn 1 · summary call");
});
