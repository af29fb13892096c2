import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

test("calls that wait for a locked store are announced until they are shown", async ({ page, ui, product }) => {
  await product.conversation("remember a=1");
  const db = new Sqlite(join(product.folder, "data", "context-lab.db"));
  db.exec("begin immediate");
  const data = { model: "any", messages: [{ role: "user", content: "While it is locked" }] };
  expect((await page.request.post("/proxy/fixture/v1/chat/completions", { data })).ok()).toBe(true);
  await page.goto("/");
  const notice = page.getByRole("status").filter({ hasText: "wait for the store" });
  await expect(notice).toBeVisible();
  await expect(ui.button("Import")).toBeVisible();
  await expectSound(page);

  db.close();
  await expect(page.getByRole("link", { name: "While it is locked" })).toBeVisible();
  await expect(notice).toBeHidden();
});
