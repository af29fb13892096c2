import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ClaudeLog, jsonLines, PIXEL, text, thought, use } from "../support/log-writers.ts";
import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

const PROMPT = "Keep **the old shelf** until March.\n\n<b>Not</b> __init__.py ![x](https://pictures.example/x.png)";
const FILE = { file_path: "/srv/jam/shelf.py" };

/** A prompt, an edit, a failure, a picture, a sub-agent, twelve reads, a compaction and a long answer. */
async function importShop(product) {
  const log = new ClaudeLog({ cwd: "/srv/jam" });
  log.user(PROMPT);
  log.reply([
    thought("The width is wrong."),
    text("1. Edit\n2. Test"),
    use("edit", "Edit", { ...FILE, old_string: "width = 3", new_string: "width = 4" }),
    use("test", "Bash", { command: "pytest -q", description: "Run the tests" }),
    use("look", "Read", { file_path: "/srv/jam/shelf.png" }),
  ]);
  log.user([{ type: "tool_result", tool_use_id: "test", content: "2 tests broke", is_error: true }]);
  log.result("edit", "Updated.");
  log.result("look", [{ type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } }]);
  log.reply([use("task", "Task", { description: "Count the jars", prompt: "Count all jars." })]);
  log.result("task", "Nine jars.", { toolUseResult: { agentId: "counter" } });
  for (let jar = 1; jar <= 12; jar++) {
    log.reply([use(`jar${jar}`, "Read", { file_path: `/srv/jam/jar${jar}.txt` })], { input: 160_000 });
    log.result(`jar${jar}`, `flavour${jar}`);
  }
  log.compact("The width was **changed**.");
  log.reply(`${"One more line.\n".repeat(60)}The last line.`, { input: 30_000 });

  const child = new ClaudeLog({ isSidechain: true, agentId: "counter" });
  child.user("Count all jars.");
  child.reply([use("ls", "Bash", { command: "ls jars" })]);
  child.result("ls", "plum fig");
  child.reply("Nine jars.");
  mkdirSync(join(product.folder, "shop", "subagents"), { recursive: true });
  writeFileSync(join(product.folder, "shop", "subagents", "agent-counter.jsonl"), jsonLines(child.records));
  writeFileSync(join(product.folder, "shop.jsonl"), jsonLines(log.records));
  await product.command("import", join(product.folder, "shop.jsonl"));
  return (await product.api("/conversations")).items.find(({ parent }) => !parent).id;
}

const rowOf = (ui, words) => ui.history.locator(".event-row", { hasText: words });
const toTop = (ui) => ui.history.locator(".pane-body").evaluate((list) => list.scrollTo(0, 0));

test.use({ viewport: { width: 1440, height: 1400 } });

test("a log reads as what was said and done, in the console and in an exported page", async ({ page, ui, product }) => {
  const id = await importShop(product);
  const { file } = await product.command("export", id, "--out", join(product.folder, "shop.html"));
  for (const address of [`/c/${id}`, pathToFileURL(file).href]) {
    await page.goto(address);
    await expect(ui.history.locator("strong")).toHaveText("the old shelf");
    await expect(ui.history).toContainText("<b>Not</b> __init__.py ![x](https://pictures.example/x.png)");
    await expect(rowOf(ui, "Run the tests")).toContainText(/^Bash Run the testsfailed2\.0 s\d+2 tests broke$/);
    await expect(ui.history.locator(".compaction-line")).toContainText(/160k → 30k.*at request 15.*lost/);

    await ui.history.getByRole("button", { name: "Edit shelf.py +1 −1" }).click();
    await expect(ui.history.locator(".diff-line")).toHaveText(["-width = 3", "+width = 4"]);
    await ui.history.getByText("Raw arguments of Edit").click();
    await expect(ui.history).toContainText('"old_string":"width = 3"');
    await ui.history.getByRole("button", { name: "Read shelf.png" }).click();
    await expect(ui.history.locator("img")).toHaveAttribute("src", `data:image/png;base64,${PIXEL}`);

    await ui.history.getByRole("button", { name: /^Sub-agent 2 requests, 1,000 tokens/ }).click();
    await ui.history.getByRole("button", { name: "Bash ls jars" }).click();
    await expect(ui.history.locator(".inner-history")).toContainText("plum fig");
    await expectSound(page);

    await expect(ui.history).not.toContainText("The last line.");
    await ui.history.getByRole("button", { name: /Show all \d+ characters/ }).click();
    await expect(ui.history).toContainText("The last line.");
    await toTop(ui);
    await ui.history.getByRole("link", { name: /^Open the sub-agent/ }).click();
    await expect(ui.history).toContainText("Sub-agent of");
  }
});

test("the margin agrees with the manifest, and the keys select a row's own request", async ({ page, ui, product }) => {
  const id = await importShop(product);
  const { items: requests } = await product.api(`/conversations/${id}/requests`);
  await page.goto(`/c/${id}`);
  await expect(rowOf(ui, "Run the tests").getByRole("img")).toHaveAccessibleName("Summarised in the selected request");

  for (const name of [
    "Turn 1",
    "the old shelf",
    "Reasoning",
    "shelf.py",
    "Run the tests",
    "shelf.png",
    "Count the jars",
  ]) {
    await page.keyboard.press("j");
    await expect(ui.history.locator('[aria-current="true"], [data-cursor="true"]')).toContainText(name);
  }
  await page.keyboard.press("s");
  await expect(page).toHaveURL(new RegExp(`request=${requests[1].id}`));
  await expect(rowOf(ui, "Count the jars")).toHaveAttribute("data-held", "reply");
  await expect(rowOf(ui, "jar12.txt")).toHaveAttribute("data-held", "later");
  const held = await ui.history
    .locator('.event-row[data-held="held"]')
    .evaluateAll((rows) => rows.flatMap((row) => row.dataset.events.split(" ").map(Number)));
  expect(held.sort((a, b) => a - b)).toEqual((await product.api(`/requests/${requests[1].id}`)).events);

  await page.keyboard.press("j");
  await expect(ui.history.locator('[data-cursor="true"]')).toHaveText("11 more steps: 11 Read");
  await page.keyboard.press("Enter");
  await expect(rowOf(ui, "jar5.txt")).toBeVisible();
  await page.keyboard.press("w");
  await expect(ui.region("Request")).toBeHidden();
});

test("a filter and a trace reach into folded steps", async ({ page, ui, product }) => {
  await page.goto(`/c/${await importShop(product)}?q=flavour7`);
  await expect(rowOf(ui, "jar7.txt")).toHaveAttribute("data-traced", "true");
  await ui.button("Show: all").press("Enter");
  await page.getByRole("menuitemradio", { name: "Errors" }).press("Enter");
  await page.reload();
  await expect(ui.history.locator(".event-row")).toHaveText([/Run the tests/]);
  await ui.button("Show all").click();
  await expect(ui.history).toContainText("the old shelf");
});

test("a link opens a result in the middle of a long turn, and rows stay put while others load", async ({
  page,
  ui,
}) => {
  const log = new ClaudeLog();
  log.user("Read every jar.");
  for (let jar = 1; jar <= 600; jar++) {
    log.reply([
      text(`**Jar ${jar}**\n${"- a note\n".repeat(jar % 4)}`),
      use(`j${jar}`, "Read", { file_path: `jar${jar}.txt` }),
    ]);
    log.result(`j${jar}`, `flavour${jar}.`);
  }
  await page.goto("/");
  await ui.drop("jars.jsonl", jsonLines(log.records));
  await expect(ui.history.getByText("jar600.txt")).toBeInViewport();
  await page.goto(`${page.url()}?event=${1 + 3 * 300}`);
  await expect(ui.history.getByText("flavour300.")).toBeInViewport();

  await page.goto(page.url().replace(/\?.*/, `?show=messages&event=${3 * 300 - 1}`));
  await expect(ui.history.getByText("Jar 300", { exact: true })).toBeInViewport();
  const list = ui.history.locator(".pane-body");
  // The linked row shows before the filter has found the others, and until then there is nothing to scroll up to.
  await expect.poll(() => list.evaluate((element) => element.scrollTop)).toBeGreaterThan(6 * 250);
  for (let turn = 0; turn < 6; turn++) {
    const { y } = await list.boundingBox();
    const name = await list.evaluate(
      (element, top) =>
        [...element.querySelectorAll("strong")].find((each) => each.getBoundingClientRect().top > top).textContent,
      y,
    );
    const row = ui.history.getByText(name, { exact: true });
    const before = (await row.boundingBox()).y;
    await list.evaluate((element) => element.scrollBy(0, -250));
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    await expect(ui.history.locator(".event-row.entry")).toHaveCount(0);
    await expect.poll(async () => Math.abs((await row.boundingBox()).y - before - 250)).toBeLessThan(2);
  }
  expect(await ui.history.locator(".history-row").count()).toBeLessThan(100);
});

test("a follow-up that lands after its turn has ended says that it waits", async ({ page, ui, product }) => {
  const id = await product.conversation("remember a=1");
  await page.goto(`/c/${id}`);
  await product.api(`/conversations/${id}/signals`, { kind: "followup", text: "remember harbour=east" });
  await expect(rowOf(ui, "remember harbour=east")).toContainText("waits for the next prompt");
  await expect(ui.history.getByRole("status")).toContainText("It waits, and goes with your next prompt.");
  await ui.send("recall harbour", 2);
  await expect(ui.history).not.toContainText("waits");
});

test("a compacted turn's chip says that a summary stands for it, as its margin does", async ({ page, ui }) => {
  const log = new ClaudeLog();
  log.turn("Find the port.", "It is 8080.");
  log.compact("A port was found.");
  log.turn("Which port?", "I do not know.");
  await page.goto("/");
  await ui.button("Import").waitFor();
  await ui.drop("log.jsonl", jsonLines(log.records));
  await expect(ui.turn(1)).toContainText("summarised · compacted at event");
});
