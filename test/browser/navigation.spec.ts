import { expect, test } from "./support/console.ts";

test.beforeEach(async ({ page, ui, product }) => {
  await page.goto(
    `/c/${await product.conversation("remember codeword=amber", "js 6 * 7", "remember b=2", "recall codeword")}`,
  );
  await expect(ui.answer()).toHaveText("codeword=amber");
});

test("an event lights up its block, and a block its event", async ({ ui }) => {
  const lit = (region) => region.locator('.entry[aria-current="true"]');
  await ui.history.getByRole("article", { name: "prompt remember b=2" }).click();
  await expect(lit(ui.original)).toContainText("remember b=2");
  await ui.original.getByRole("button", { name: "tool call" }).click();
  await expect(lit(ui.history)).toContainText("Run 6 * 7");
});

test("the selected round drives every pane, and survives Reload and Back", async ({ page, ui }) => {
  await page.getByRole("button", { name: /^Turn 2, round 2/ }).click();
  const showsRound = async () => {
    await expect(ui.answer()).toContainText("42");
    await expect(ui.region("Live view")).toContainText("2 of 12");
    await expect(ui.turn(3)).toContainText("later");
    await expect(ui.history.locator('[data-later="true"]')).toHaveCount(4);
  };
  await showsRound();
  await page.reload();
  await showsRound();
  await page.keyboard.press("ArrowLeft");
  await expect(ui.region("Live view")).toContainText("1 of 12");
  await page.goBack();
  await showsRound();
});

test("the keyboard alone unticks a range and replays", async ({ page, ui }) => {
  await expect(ui.history).toContainText("Saved codeword.");
  for (const key of ["j", "Space", "j", "j", "j", "Shift+Space"]) await page.keyboard.press(key);
  await expect(ui.checkbox(1)).not.toBeChecked();
  await expect(ui.checkbox(2)).not.toBeChecked();
  await expect(ui.checkbox(3)).toBeChecked();
  await page.keyboard.press("r");
  await expect(ui.answer(ui.region("Replay"))).toHaveText("codeword is missing from the supplied context.");
  await expect(page.locator(".replay-row .gist")).toHaveText(["codeword=amber", /^codeword is missing/]);
  await page.keyboard.press("Escape");
  await expect(ui.region("Replay")).toBeHidden();
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Help" })).toBeVisible();
});

test("a policy moves along with the conversation, and a tick pins a turn", async ({ page, ui }) => {
  await ui.button("Policy").click();
  await page.getByLabel("Recent turns").fill("1");
  await page.keyboard.press("Escape");
  await ui.checkbox(1).check();
  await ui.send("recall b", 5);
  await expect(ui.answer()).toHaveText("b is missing from the supplied context.");
  await expect(ui.original).toContainText("turns 1, 4");
  await expect(ui.checkbox(4)).not.toBeChecked();
  await expect(ui.checkbox(5)).toBeChecked();
});

test("an unfolded turn shows every event by number", async ({ ui }) => {
  await ui.button("All 8 events of turn 2").click();
  for (let seq = 5; seq <= 12; seq++)
    await expect(ui.history.locator(`[data-event="${seq}"]`)).toContainText(`#${seq}`);
});

test("one Back undoes a click on a tab", async ({ page, ui }) => {
  await ui.tab("Response").click();
  await expect(page).toHaveURL(/tab=response/);
  await page.goBack();
  await expect(ui.tab("Blocks")).toHaveAttribute("aria-selected", "true");
});

test("Space unticks the turn of an event that was clicked", async ({ page, ui }) => {
  await ui.history.getByRole("article", { name: "prompt remember b=2" }).click();
  await expect(page).toHaveURL(/event=/);
  await page.keyboard.press("Space");
  await expect(ui.checkbox(3)).not.toBeChecked();
});

test("an unknown request in the address is named", async ({ page }) => {
  await page.goto(`${page.url()}?request=r_none`);
  await expect(page.getByRole("alert")).toContainText("no request r_none");
});

test("a policy counts from the replayed request, and from the end for Send", async ({ page, ui }) => {
  const expectTicks = async (...ticked) => {
    await expect(ui.history.locator(".turn-name:has(input:checked)")).toHaveText(ticked.map((turn) => `Turn ${turn}`));
  };
  await page.getByRole("button", { name: /^Turn 3, round 1/ }).click();
  await ui.button("Policy").click();
  await page.getByLabel("Recent turns").fill("1");
  await page.keyboard.press("Escape");
  await expect(ui.region("Preview")).toContainText("Turn 1 is not in this request: older than the last 1.");
  await expectTicks(2);
  await ui.button("Preview the next turn").click();
  await expectTicks(1, 2, 3, 4);
  await ui.button("Policy").click();
  await page.getByLabel("Recent turns").fill("1");
  await page.keyboard.press("Escape");
  await expect(ui.region("Preview")).toContainText("Turns 1–3 are not in this request");
  await expectTicks(4);
  await ui.button("Preview a replay").click();
  await ui.button("Replay with this selection").click();
  await expect(ui.region("Replay")).toContainText("Turn 1 is not in this request: older than the last 1.");
  await expect(ui.region("Replay")).toContainText("js 6 * 7");
  await expectTicks(2);
});

test("while a round's request is slow to come, the one before is not passed off as it", async ({ page, ui }) => {
  let release = () => {};
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await page.route("**/view", (route) => released.then(() => route.continue()));
  await page.getByRole("button", { name: /^Turn 1, round 1/ }).click();
  await expect(ui.original).toHaveAttribute("aria-busy", "true");
  await expect(ui.turn(4).getByText("this turn")).toBeHidden();
  release();
  await expect(ui.turn(1).getByText("this turn")).toBeVisible();
  await expect(ui.original).toHaveAttribute("aria-busy", "false");
});
