import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

async function expectStep(page, number, caption) {
  await expect(page.locator(`.tour[data-step="${number}"][data-settled="true"]`)).toContainText(caption);
}

/** Whether the middle of an element lies inside one of the tour's outlines. */
function isLit(locator) {
  return locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    const middle = new DOMPoint(x + width / 2, y + height / 2);
    return [...document.querySelectorAll(".spotlight-rings rect")].some((ring) => ring.isPointInFill(middle));
  });
}

test("a lab's tour steps by button and key, survives a reload, and can be left to experiment", async ({ page, ui }) => {
  await page.goto("/labs");
  await ui.button("Tour the lab codeword").click();
  await expectStep(page, 1, "Tell the model a codeword.");
  await ui.button("Next").click();
  await expectStep(page, 2, "Untick every turn");
  await expect(ui.checkbox(1)).not.toBeChecked();
  expect(await isLit(ui.answer())).toBe(true);

  await page.keyboard.press("ArrowRight");
  await page.reload();
  await expectStep(page, 3, "The history still shows amber.");
  expect(await isLit(ui.history.getByText("remember codeword=amber"))).toBe(true);
  expect(await isLit(ui.original.getByText("Turn 1 is not in this request"))).toBe(true);
  expect(await isLit(ui.answer())).toBe(false);
  await expectSound(page);

  await ui.checkbox(1).click();
  await expect(ui.region("Tour")).toBeHidden();
  await expect(ui.region("Preview")).toContainText("remember codeword=amber");
  await page.goBack();
  await expectStep(page, 3, "The history still shows amber.");

  await page.keyboard.press("ArrowRight");
  await expectStep(page, 4, "Tick turn 1");
  await page.keyboard.press("Escape");
  await expect(ui.prompt).toBeVisible();
  await expect(ui.answer(ui.region("Replay"))).toHaveText("codeword=amber");
  await page.getByRole("link", { name: "Play as a tour" }).click();
  await expectStep(page, 1, "Tell the model a codeword.");
});

test("autoplay goes on into a lab's next conversation, and stops at what was real", async ({ page, ui, product }) => {
  const { conversations } = await product.command("lab", "run", "cache-tail");
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 1024, height: 768 });
  await page.clock.install();
  await page.goto(`/c/${conversations[1]}?tour=lab&step=2`);
  await expectStep(page, 2, "Each later round");
  expect(page.url()).toContain(conversations[0]);
  expect(await isLit(ui.region("Drawer").getByText("at the tail"))).toBe(true);
  await expectSound(page);

  await ui.button("Autoplay").click();
  await expect(async () => {
    await page.clock.fastForward(20_000);
    expect(await ui.button("Autoplay").count()).toBe(1);
  }).toPass({ intervals: [200] });
  await expectStep(page, 7, "came from the fixture");
  expect(page.url()).toContain(conversations[1]);
  await ui.button("Back").click();
  await expectStep(page, 6, "The answers are the same.");
});

test("rounds and replays of a capture are bookmarked, edited, played and removed", async ({ page, ui, product }) => {
  await product.agent(["remember codeword=amber", "remember tide=low", "what is the codeword?"], 1);
  const [{ id }] = (await product.api("/conversations")).items;
  const note = page.getByRole("textbox", { name: "Note" });
  const save = async (text) => {
    await note.fill(text);
    await ui.button("Save").click();
    await expect(note).toBeHidden();
  };
  await page.goto(`/c/${id}?q=amber`);
  await ui.button("Bookmark this round").click();
  await expect(page.getByRole("textbox", { name: "Text to trace" })).toHaveValue("amber");
  await save("First try.");
  await expect(page.getByRole("button", { name: /^Turn 3, round 1.*bookmarked$/ })).toBeVisible();
  await ui.original.getByRole("button", { name: "Put it back and replay" }).click();
  await expect(ui.button("Bookmark this replay")).toBeEnabled();
  await page.keyboard.press("b");
  await save("It is <b>back</b>.");

  await ui.button("Edit bookmark 1").click();
  await expectSound(page);
  await save("The window lost it.");
  await expect(ui.region("Drawer").getByRole("listitem")).toContainText(["The window lost it.", "It is <b>back</b>."]);
  await expect(ui.region("Drawer")).toContainText(`--data ${product.folder}/data walkthrough ${id} --out`);
  await expectSound(page);

  await page.getByRole("link", { name: "Play as a tour" }).click();
  await expectStep(page, 1, "The window lost it.");
  expect(await isLit(ui.region("Trace"))).toBe(true);
  await ui.button("Next").click();
  await expectStep(page, 2, "It is <b>back</b>.");
  expect(await isLit(ui.answer(ui.region("Replay")))).toBe(true);
  await ui.button("Next").click();
  await expectStep(
    page,
    3,
    /inferred from an agent's captured calls\. The answers and cache figures came from the fixture/,
  );
  await ui.button("Finish").click();

  await ui.button("Edit this bookmark").click();
  await ui.button("Remove").click();
  await expect(ui.tab("Bookmarks (1)")).toBeVisible();
});
