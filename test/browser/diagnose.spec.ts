import { writeFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { expect, test } from "./support/console.ts";
import { captureDriftingAgent } from "./support/product.ts";
import { expectSound } from "./support/soundness.ts";

test("one search names the request that lost the codeword, and one click gets it back", async ({
  page,
  ui,
  product,
}) => {
  await page.goto(`/c/${await captureDriftingAgent(product)}`);
  await expect(ui.answer()).toHaveText("codeword is missing from the supplied context.");
  await page.keyboard.press("/");
  await page.keyboard.type("AMBER");
  await expect(ui.region("Trace")).toContainText("dropped out at request 21");
  await ui.button("Put turn 1 back and replay").click();
  await expect(ui.answer(ui.region("Replay"))).toHaveText("codeword=amber");

  await page.reload();
  await expect(page.getByRole("searchbox")).toHaveValue("AMBER");
  await ui.button("Where it dropped").click();
  await ui.tab("Diff").click();
  await expect(ui.original.locator('.change[data-kind="removed"] b')).toHaveText(["Turn 1 dropped"]);
  await page.keyboard.press("Escape");
  await ui.button("Previous round").click();
  await expect(ui.region("Trace")).toContainText("request 20: sent");
});

test("each cache break has its cause, and leads to the difference behind it", async ({ page, ui, product }) => {
  await page.goto(`/c/${await captureDriftingAgent(product)}`);
  await ui.tab("Findings (4)").click();
  const rows = ui.region("Drawer").locator(".finding");
  await expect(rows).toHaveText([
    /system-changed.*request 8$/,
    /tools-reordered.*request 14$/,
    /history-dropped.*requests 21–30$/,
    /dropped-turn.*requests 21–30$/,
  ]);
  await rows.first().click();
  await expect(ui.region("Drawer")).toContainText("Keep the system prompt fixed");
  await expect(ui.original.locator("del")).toHaveText("00");
  await expect(ui.original.locator("ins")).toHaveText("05");
  await rows.nth(1).click();
  await expect(ui.original).toContainText(/Tool \w+ moved/);

  await ui.openDrawer("Cost");
  await expect(ui.region("Drawer")).toContainText("tools-reordered");
  await page.getByLabel("Compare with").selectOption({ label: "request 1: turn 1 · round 1" });
  await expect(ui.original).toContainText("Turns 2–14 added");
  await page.getByLabel("Bytes", { exact: true }).check();
  await expect(ui.original.locator(".monaco-diff-editor .line-insert").first()).toBeVisible();
});

test("a cell of the grid says what it is, and a click goes there", async ({ page, ui, product }) => {
  await page.goto(`/c/${await captureDriftingAgent(product)}`);
  await ui.openDrawer("Grid");
  await page.getByLabel("Full size").check();
  await page.locator(".grid-scroller").evaluate((grid) => grid.scrollTo(0, 0));
  const grid = page.getByRole("img", { name: /30 rows by 30 requests/ });
  const position = { x: 58 + 24 * 22.5, y: 26 + 15 * 1.5 };
  await grid.hover({ position });
  await expect(ui.region("Drawer")).toContainText("Request 23 · turn 2: the agent kept only later turns");
  await grid.click({ position });
  await expect(ui.region("Request")).toContainText("turn 23 · round 1");
  await expect(ui.history.locator('[aria-current="true"]')).toContainText("remember note2=2");
});

test("bisect finds the turn that poisoned an answer, says when no set works, and can be cancelled", async ({
  page,
  ui,
  product,
}) => {
  const id = await product.conversation(
    "remember tea=green",
    "remember a=1",
    "remember tea=black",
    "remember b=2",
    "recall tea",
  );
  await page.goto(`/c/${id}`);
  await ui.openDrawer("Bisect");
  const drawer = ui.region("Drawer");
  await expect(drawer).toContainText("at most 16 calls to fixture");
  await drawer.getByRole("textbox").fill("tea=black");
  await ui.button("Find the turns").click();
  await expect(drawer.getByRole("status")).toContainText("with just turn 3");
  await expect(ui.answer(ui.region("Replay"))).toHaveText("tea=black");

  await drawer.getByRole("textbox").fill("tea=white");
  await ui.button("Find the turns").click();
  await expect(drawer.getByRole("status")).toContainText("No set of turns that was tried gives");

  const held = new Promise((resolve) => page.route(/\/replay\b/, resolve, { times: 1 }));
  await ui.button("Find the turns").click();
  const route = await held;
  await ui.button("Cancel").click();
  await route.continue();
  await expect(drawer.getByRole("status")).toContainText(/It was cancelled.*It took 1 call/);
});

test("a capture can be forked at a turn and gone on with by hand", async ({ page, ui, product }) => {
  await product.agent(["remember tea=green", "remember tea=black"], 5);
  await page.goto(`/c/${(await product.api("/conversations")).items[0].id}`);
  await ui.button("Fork after turn 1").click();
  await expect(ui.history).toContainText("Forked from remember tea=green");
  await ui.send("recall tea", 2);
  await expect(ui.answer()).toHaveText("tea=green");
});

test("an edited price gives a cost, and a wrong table is refused with the cause", async ({ page, ui }) => {
  const exchange = {
    method: "POST",
    path: "/v1/chat/completions",
    requestBody: JSON.stringify({ model: "house", messages: [{ role: "user", content: "Hi." }] }),
    status: 200,
    responseBody: JSON.stringify({
      choices: [{ message: { role: "assistant", content: "Hello." } }],
      usage: { prompt_tokens: 1000, completion_tokens: 500 },
    }),
  };
  await page.goto("/");
  await ui.drop("calls.jsonl", JSON.stringify(exchange));
  await ui.openDrawer("Cost");
  await expect(ui.region("Drawer")).toContainText("No cost is known.");
  await ui.button("Prices").click();
  await page.getByRole("dialog").getByText("US dollars").click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type("house: { input: 10 }");
  await ui.button("Save").click();
  await expect(page.getByRole("dialog").getByRole("status")).toContainText("house.output");
  await page.getByRole("dialog").getByText("house", { exact: true }).click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type("house: { input: 10, output: 20 }");
  await ui.button("Save").click();
  await expect(ui.region("Drawer")).toContainText("$0.02 for 1 request.");
});

test("an unknown price is named, can be entered on the spot, and goes into an exported page", async ({ page, ui }) => {
  const exchange = {
    method: "POST",
    path: "/v1/chat/completions",
    requestBody: JSON.stringify({ model: "cellar-2", messages: [{ role: "user", content: "Hi." }] }),
    status: 200,
    responseBody: JSON.stringify({
      choices: [{ message: { role: "assistant", content: "Hello." } }],
      usage: { prompt_tokens: 2000, completion_tokens: 500 },
    }),
  };
  await page.goto("/");
  await ui.drop("calls.jsonl", JSON.stringify(exchange));
  await ui.openDrawer("Cost");
  await expect(ui.region("Drawer")).toContainText("The price of cellar-2 is unknown.");
  await ui.button("Enter the price of cellar-2").click();
  await page.getByLabel("Input", { exact: true }).fill("10");
  await page.getByLabel("Output", { exact: true }).fill("20");
  await ui.button("Save").click();
  await expect(ui.region("Drawer")).toContainText("$0.03 for 1 request.");

  const html = await page.evaluate(async () => {
    const id = location.pathname.split("/").at(-1);
    const init = { method: "POST", headers: { "content-type": "application/json" }, body: '{"format":"html"}' };
    return (await fetch(`/api/conversations/${id}/export`, init)).text();
  });
  const file = test.info().outputPath("costs.html");
  await writeFile(file, html);
  await page.goto(pathToFileURL(file).href);
  await ui.openDrawer("Cost");
  await expect(ui.region("Drawer")).toContainText("$0.03 for 1 request.");
});

for (const colorScheme of ["light", "dark"]) {
  test(`the diagnosis of a capture has no accessibility violations in ${colorScheme}`, async ({
    page,
    ui,
    product,
  }) => {
    await page.emulateMedia({ colorScheme });
    await page.goto(`/c/${await captureDriftingAgent(product)}?q=amber&tab=diff`);
    await expect(ui.original).toContainText("Turn 10 dropped");
    const shown = {
      Grid: "Click a cell",
      "Findings (4)": "cache-break",
      Cost: "Eligible",
      Bisect: "Most calls",
    };
    for (const [tab, text] of Object.entries(shown)) {
      await ui.openDrawer(tab);
      await expect(ui.region("Drawer")).toContainText(text);
      await expectSound(page);
    }
  });
}
