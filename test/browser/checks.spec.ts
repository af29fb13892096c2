import { exec } from "node:child_process";
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { ENVIRONMENT } from "../support/command.ts";
import { ClaudeLog, jsonLines } from "../support/log-writers.ts";
import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

const AWKWARD = `--it's "$(exit 3)" \`x\` #1: <b>a\\b</b>!`;

const exitCodeOf = (line) =>
  new Promise((resolve) => exec(line, { env: ENVIRONMENT }, (error) => resolve(error ? error.code : 0)));

async function importRun(product, file, summary) {
  const log = new ClaudeLog();
  log.turn(`By the way, the replica is on port 7311. Pass ${AWKWARD}`, "Noted.");
  log.compact(summary);
  log.turn("Clean up.", "Done.");
  writeFileSync(file, jsonLines(log.records.map((record) => ({ ...record, sessionId: summary.slice(0, 3) }))));
  await product.command("import", file);
  return (await product.api("/conversations")).items.at(-1).id;
}

test("a loss and a trace are copied as checks that fail on this run and pass on one that kept the text", async ({
  page,
  ui,
  product,
  context,
}, testInfo) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const lost = await importRun(product, testInfo.outputPath("lost.jsonl"), "The work goes on.");
  const kept = await importRun(product, testInfo.outputPath("kept.jsonl"), `Replica: 7311. Flags: ${AWKWARD}`);
  const dialog = page.getByRole("dialog");
  const copied = async (name) => {
    await ui.region(name).getByRole("button", { name: /^Copy/ }).click();
    return page.evaluate(() => navigator.clipboard.readText());
  };

  await page.goto(`/c/${lost}?drawer=lost`);
  await page.locator(".loss", { hasText: "port 7311" }).getByRole("button", { name: "As a check" }).click();
  await expect(dialog.getByRole("textbox")).toHaveValue("7311");
  await expect(dialog).toContainText("fails here");
  await expectSound(page);
  const line = await copied("For this conversation");
  expect([await exitCodeOf(line), await exitCodeOf(line.replace(lost, kept))]).toEqual([1, 0]);
  expect(await copied("For the next run")).toBe(line.replace(lost, "latest"));

  await page.goto(`/c/${kept}?${new URLSearchParams({ q: AWKWARD })}`);
  await ui.button("Copy as a check").click();
  await expect(dialog).toContainText("passes here");
  const awkward = await copied("For this conversation");
  const spec = testInfo.outputPath("checks.yaml");
  writeFileSync(spec, await copied("As a spec"));
  const fromSpec = `${awkward.slice(0, awkward.indexOf(" '--expect"))} --spec '${spec}'`;
  const lines = [awkward, awkward.replace(kept, lost), fromSpec];
  expect(await Promise.all(lines.map(exitCodeOf))).toEqual([0, 1, 0]);
});

test("each rule of a held or a dropped file is shown against each request, and a cell leads there", async ({
  page,
  ui,
  product,
}, testInfo) => {
  const rules = "# Shop\n\n- Keep money in <b>whole</b> pence.\n- Indent with four spaces.\n";
  const reminder = `<system-reminder>\nContents of /shop/CLAUDE.md:\n\n${rules}</system-reminder>`;
  const callOf = (texts, headers = {}) => ({
    method: "POST",
    path: "/v1/messages",
    requestHeaders: { "x-claude-code-session-id": "s", ...headers },
    requestBody: JSON.stringify({
      ...{ model: "small-1", max_tokens: 9, system: "You keep a shop." },
      messages: texts.map((content, at) => ({ role: at % 2 ? "assistant" : "user", content })),
    }),
    status: 200,
    responseBody: JSON.stringify({ type: "message", role: "assistant", content: [{ type: "text", text: "Yes." }] }),
  });
  const opening = [reminder, "Go."].map((text) => ({ type: "text", text }));
  const file = testInfo.outputPath("calls.jsonl");
  const task = callOf(["Find the rate."], { "x-claude-code-agent-id": "a" });
  writeFileSync(file, jsonLines([callOf([opening]), task, callOf([opening, "Yes.", "Go on."])]));
  await product.command("import", file);
  const [{ id }, child] = (await product.api("/conversations")).items;
  const [first, second] = (await product.api(`/conversations/${id}/requests`)).items;

  await page.goto(`/c/${id}`);
  await ui.openDrawer("Rules");
  const drawer = ui.region("Drawer");
  await expect(drawer.getByRole("combobox")).toHaveValue("/shop/CLAUDE.md");
  await expect(drawer).toContainText("The sub-agent “Find the rate.” never got the rules.");
  await expectSound(page);

  const sent = drawer.getByRole("button", { name: "requests 1 to 2: sent" }).first();
  await sent.click({ position: { x: (await sent.boundingBox()).width - 4, y: 8 } });
  await expect(page).toHaveURL(new RegExp(`request=${second.id}`));
  await expect(ui.region("Trace")).toContainText("“Keep money in <b>whole</b> pence.”");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(new RegExp(`request=${first.id}`));
  await expect(ui.region("Trace")).toContainText("“Indent with four spaces.”");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(new RegExp(`/c/${child.id}\\?.*q=Indent`));
  await page.goBack();

  await ui.drop("NEW.md", rules.replace("four", "two"), ".rules-view");
  const changed = "got “Indent with four spaces.” in place of “Indent with two spaces.” in requests 1–2";
  await expect(drawer).toContainText(changed);
  await page.reload();
  await expect(drawer).toContainText(changed);
  expect((await product.api("/conversations")).items).toHaveLength(2);

  const exported = testInfo.outputPath("shop.html");
  await product.command("export", id, "--out", exported);
  await page.goto(pathToFileURL(exported).href);
  await ui.openDrawer("Rules");
  await expect(drawer).toContainText("never got the rules.");
});
