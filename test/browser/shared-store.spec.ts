import { createDatabase, HAS_POSTGRES } from "../support/databases.ts";
import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

test("a shared server asks for its token, says that no worker is up, and then names the one that ran the turn", async ({
  page,
  ui,
  product,
}) => {
  test.skip(!HAS_POSTGRES, "This machine has no PostgreSQL. With CI=true, the set-up has already failed for that.");
  const database = await createDatabase();
  const shared = ["--database-url", database.url];
  await product.stop();
  product.flags = [...shared, "--workers", "0", "--token", "a-long-shared-secret"];
  await product.start();

  await page.goto("/");
  await page.getByLabel("Token").fill("a guess");
  await ui.button("Sign in").click();
  await expect(page.getByRole("alert")).toHaveText("That is not the token.");
  await expectSound(page);
  await page.getByLabel("Token").fill("a-long-shared-secret");
  await page.keyboard.press("Enter");
  await ui.button("New conversation").click();
  await ui.prompt.fill("remember codeword=amber");
  await ui.button("Send").click();
  await expect(ui.history.getByRole("status")).toContainText("Turn 1 is waiting: no worker is up.");

  const stopWorker = product.spawn("worker", "--name", "attic", ...shared);
  try {
    await expect(ui.answer()).toHaveText("Saved codeword.");
    await expect(ui.turn(1)).toContainText("on attic");
    await expectSound(page);
  } finally {
    await page.goto("about:blank");
    await Promise.all([stopWorker(), product.stop()]);
    await database.drop();
  }
});

test("the copy buttons work without navigator.clipboard, as on plain HTTP", async ({ page, ui, context, product }) => {
  await context.grantPermissions(["clipboard-read"]);
  await page.addInitScript(() => {
    window.realClipboard = navigator.clipboard;
    delete Navigator.prototype.clipboard;
  });
  const copied = () => page.evaluate(() => window.realClipboard.readText());
  await page.goto("/");
  await ui.button("Copy the command").click();
  await expect.poll(copied).toBe(`${(await product.api("/install")).command} capture -- python agent.py`);
  await ui.button("New conversation").click();
  await ui.send("remember codeword=amber", 1);
  await ui.button("More actions").click();
  await page.getByRole("menuitem", { name: "Copy as curl" }).click();
  await expect.poll(copied).toContain("/proxy/fixture/v1/messages");
});
