import { readFileSync } from "node:fs";
import { strFromU8, unzipSync } from "fflate";
import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

const titles = (page) => page.locator(".row-title a");
const tick = (page, title) => page.getByRole("checkbox", { name: `Select ${title}`, exact: true });
const searchBox = (page) => page.getByRole("searchbox", { name: "Search all conversations" });

async function ask(page, session, content, parent = undefined) {
  const headers = { "x-session-id": session, ...(parent && { "x-parent-session-id": parent }) };
  const data = { model: "fixture", messages: [{ role: "user", content }] };
  expect((await page.request.post("/proxy/fixture/v1/chat/completions", { headers, data })).ok()).toBe(true);
}

/** Conversations titled `chat 0` and so on, a minute apart and long ago. */
async function importChats({ url }, count) {
  const lines = Array.from({ length: count }, (_, number) =>
    JSON.stringify({
      path: "/v1/chat/completions",
      at: new Date(Date.UTC(2024, 0, 1, 0, number)).toISOString(),
      requestHeaders: { "x-context-lab-conversation": `chat ${number}` },
      requestBody: JSON.stringify({ model: "small", messages: [{ role: "user", content: `Question ${number}` }] }),
    }),
  );
  expect((await fetch(`${url}/api/import?name=chats.jsonl`, { method: "POST", body: lines.join("\n") })).ok).toBe(true);
}

test("a search marks its excerpts, shows a sub-agent's under the parent, and leads to the event", async ({
  page,
  ui,
  product,
}) => {
  await product.conversation("hello", "leave <img src=x> and rates.py alone");
  await product.conversation("nothing of note");
  await ask(page, "lead", "Audit the shop");
  await ask(page, "scout", "Find who imports Rates.py", "lead");
  await page.goto("/");
  await expect(titles(page)).toHaveText(["Audit the shop", "nothing of note", "hello"]);
  await expect(page.getByRole("row", { name: /Audit the shop/ }).getByText("live")).toBeVisible();
  await expect(page.locator(".list-totals")).toContainText(/^3 conversations · \d+ requests/);
  await expect(page.locator(".sparkline")).toHaveCount(3);

  await page.keyboard.press("/");
  await page.keyboard.type("rates.py");
  await expect(titles(page)).toHaveText(["Audit the shop", "hello"]);
  await expect(page.locator(".hit")).toHaveText([
    "In a sub-agent · Prompt: Find who imports Rates.py· turn 1",
    "Prompt: leave <img src=x> and rates.py alone· turn 2",
  ]);
  await expect(page.locator(".hit mark")).toHaveText(["Rates.py", "rates.py"]);
  await expect(page.locator(".list-totals")).toContainText("2 of 3 conversations");
  await page.keyboard.press("Enter");
  await page.keyboard.press("ArrowRight");
  await expect(titles(page)).toHaveText(["Audit the shop", "Find who imports Rates.py", "hello"]);
  await expectSound(page);

  await page.getByRole("link", { name: /leave <img/ }).click();
  await expect(page).toHaveURL(/\/c\/c_\w+\?event=\d+/);
  await expect(ui.history.locator('[aria-current="true"]')).toContainText("rates.py alone");
  await page.goBack();
  await page.reload();
  await expect(searchBox(page)).toHaveValue("rates.py");
  await expect(titles(page)).toHaveCount(3);

  await searchBox(page).fill("(no such[ text");
  await ui.button("Show all 3 conversations").click();
  await expect(searchBox(page)).toHaveValue("");
  await page.route("**/api/search?*", (route) => route.abort(), { times: 1 });
  await searchBox(page).fill("imports");
  await ui.button("Try again").click();
  await expect(titles(page).first()).toHaveText("Audit the shop");

  await page.goto("/c/latest");
  await expect(ui.button("Conversation: Audit the shop")).toBeVisible();
  await expect(page).toHaveURL(/\/c\/c_\w{16}/);
});

test("the list is filtered and sorted, and a finding leads to the drawer", async ({ page, ui, product }) => {
  await importChats(product, 1);
  await product.agent(["remember port=6543", "remember b=2", "remember c=3", "recall port"], 2);
  await product.conversation("hello", "again");
  await page.goto("/");
  await expect(titles(page)).toHaveText(["hello", "remember port=6543", "chat 0"]);
  await ui.button("Requests").click();
  await expect(titles(page)).toHaveText(["remember port=6543", "hello", "chat 0"]);
  await ui.button("Requests").click();
  await expect(page.getByRole("columnheader", { name: "Requests" })).toHaveAttribute("aria-sort", "ascending");
  await page.getByRole("combobox", { name: "Active" }).selectOption("Last 7 days");
  await expect(titles(page)).toHaveText(["hello", "remember port=6543"]);
  await page.getByRole("combobox", { name: "Findings" }).selectOption("Has findings");
  await expect(titles(page)).toHaveText(["remember port=6543"]);
  await page.goBack();
  await expect(titles(page)).toHaveText(["hello", "remember port=6543"]);
  await page.getByRole("link", { name: /^\d+ (error|warning)/ }).click();
  await expect(ui.tab(/^Findings/)).toHaveAttribute("aria-selected", "true");
  await page.goto("/?has=losses");
  await expect(titles(page)).toHaveText(["remember port=6543"]);
  await page.getByRole("link", { name: /^\d+ lost/ }).click();
  await expect(ui.tab(/^Lost/)).toHaveAttribute("aria-selected", "true");
  await page.goto("/?agent=Codex&sort=nonsense");
  await expect(page.getByText("No conversation passes these filters")).toBeVisible();
});

test("a long list renders what is in view, and a range is deleted until that is cancelled", async ({
  page,
  ui,
  product,
}) => {
  await importChats(product, 80);
  await page.goto("/");
  await expect(titles(page).first()).toHaveText("chat 79");
  expect(await titles(page).count()).toBeLessThan(40);
  const link = (name) => page.getByRole("link", { name, exact: true });
  await page.keyboard.press("End");
  await expect(link("chat 0")).toBeFocused();
  for (const key of ["x", "k", "k", "Shift+X"]) await page.keyboard.press(key);
  await expect(page.getByText("3 selected")).toBeVisible();
  await page.keyboard.press("Delete");
  await page.getByRole("dialog", { name: "Delete 3 conversations?" }).getByRole("button", { name: "Delete" }).click();
  await expect(page.locator(".list-totals")).toContainText("77 conversations");
  await link("chat 3").click();
  await expect(ui.history).toBeVisible();
  await page.goBack();
  await expect(link("chat 3")).toBeInViewport();

  await page.getByRole("checkbox", { name: "Select all that are shown" }).check();
  await expect(page.getByText("77 selected")).toBeVisible();
  await searchBox(page).fill("Question 7");
  await expect(page.getByText("11 selected")).toBeVisible();
  await tick(page, "chat 79").click();
  await tick(page, "chat 77").click({ modifiers: ["Shift"] });
  await expect(page.getByText("8 selected")).toBeVisible();

  const deletes = [];
  await page.route("**/api/conversations/c_*", (route) => (deletes.push(route) === 2 ? undefined : route.continue()));
  await ui.button("Delete").click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByRole("dialog")).toContainText("Deleted 1 of 8.");
  await expect.poll(() => deletes.length).toBe(2);
  await ui.button("Cancel").click();
  await deletes[1].continue();
  await expect(page.getByText("Stopped after deleting 2 of 8 conversations.")).toBeVisible();
  expect((await product.api("/conversations")).items).toHaveLength(75);
});

test("several conversations are reviewed together before they leave, and deleted with their children", async ({
  page,
  ui,
  product,
}) => {
  const [key, password] = [`ghp_${"aB3dE5".repeat(6)}`, "hunter2222"];
  const lab = await product.conversation("hello", `use ${key}`);
  await ask(page, "lead", "Audit the shop");
  await ask(page, "scout", `Log in with ${key} and DB_PASSWORD=${password}`, "lead");
  await page.goto("/");
  await expect(titles(page)).toHaveCount(2);
  await page.getByRole("checkbox", { name: "Select all that are shown" }).check();
  await ui.button("Export").click();
  const dialog = page.getByRole("dialog", { name: "Export 2 conversations" });
  const write = dialog.getByRole("button", { name: "Export" });
  await expect(write).toBeDisabled();
  await expect(dialog).toContainText("2 items found");
  await expect(dialog).toContainText("“Audit the shop” and 1 other conversation");
  await dialog.getByRole("checkbox", { name: /DB_PASSWORD/ }).uncheck();
  await dialog.getByRole("radio", { name: /\.har/ }).check();
  await expectSound(page);
  const [download] = await Promise.all([page.waitForEvent("download"), write.click()]);
  const files = unzipSync(readFileSync(await download.path()));
  expect(Object.keys(files)).toEqual([expect.stringMatching(/^c_\w+\.har$/), `${lab}.har`]);
  const texts = Object.values(files).map((bytes) => strFromU8(bytes));
  for (const text of texts) expect([text.includes(key), text.includes("[redacted")]).toEqual([false, true]);
  expect(texts[0]).toContain(password);

  await ui.button("Delete").click();
  await expect(page.getByRole("dialog")).toContainText("also deletes 1 conversation of their sub-agents");
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("See what the model could see")).toBeVisible();
});

test("the top bar leads to recording and to importing once the list is the first page", async ({
  page,
  ui,
  product,
}) => {
  await product.conversation("hello");
  await page.goto("/");
  await ui.button("Record an agent").click();
  await expect(page.getByRole("dialog")).toContainText(`--data ${product.folder}/data capture -- python agent.py`);
  await expectSound(page);
  await page.keyboard.press("Escape");
  await ui.button("Import").click();
  await expect(ui.region("Logs on this machine")).toBeVisible();
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), ui.button("Choose files").click()]);
  const buffer = Buffer.from(JSON.stringify([{ role: "user", content: "Where is my order?" }]));
  await chooser.setFiles({ name: "shop.json", mimeType: "application/json", buffer });
  await expect(ui.history).toContainText("Where is my order?");
});
