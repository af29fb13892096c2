import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

const RULES = "<system-reminder>\nContents of /srv/jam/CLAUDE.md:\n\nLabel each pot.\n</system-reminder>";
const LISTS = `The following skills are available for use with the Skill tool:\n\n${"- boil: Boils fruit until it sets.\n".repeat(9)}`;
const TOOLS = ["Read", "Write", "mcp__desk__find", "mcp__desk__file"].map((name) => ({
  name,
  description: `The tool ${name}.`,
  input_schema: { type: "object", properties: {} },
}));

/** An agent that has read the first file twice, and each other file once. The earlier files are the larger. */
function agentBody(files) {
  const reads = [1, ...Array.from({ length: files }, (_, at) => at + 1)].flatMap((number, at) => [
    {
      role: "assistant",
      content: [{ type: "tool_use", id: `c${at}`, name: "Read", input: { file_path: `/srv/jam/pot${number}.txt` } }],
    },
    {
      role: "user",
      content: [{ type: "tool_result", tool_use_id: `c${at}`, content: `1\t${"plum ".repeat(400 - number)}` }],
    },
  ]);
  const opening = [RULES, `<system-reminder>\n${LISTS}</system-reminder>`, "Count the pots."].map((text) => ({
    type: "text",
    text,
  }));
  return {
    system: "You make jam.",
    tools: TOOLS,
    messages: [{ role: "user", content: opening }, ...reads, { role: "assistant", content: "Done." }],
  };
}

const imported = async (product, body) => (await product.api("/import", body)).conversations[0].id;
const chat = (turns, first = "Question 1?") =>
  Array.from({ length: turns }, (_, at) => [
    { role: "user", content: at === 0 ? first : `Question ${at + 1}?` },
    { role: "assistant", content: `Answer ${at + 1}.` },
  ]).flat();

test("an agent's request opens on its contents, whose items lead to their events and blocks", async ({
  page,
  ui,
  product,
}) => {
  await page.goto(`/c/${await imported(product, agentBody(300))}`);
  const item = (name) => ui.original.getByRole("treeitem", { name });
  await expect(ui.tab("Contents")).toHaveAttribute("aria-selected", "true");
  await expect(item(/CLAUDE\.md/)).toBeVisible();
  await expect(item(/pot1\.txt 2 times/)).toBeVisible();
  await expectSound(page);

  await item(/pot1\.txt/).click();
  await expect(item(/pot1\.txt/)).toHaveAttribute("aria-current", "true");
  const firstCopy = page.url();
  expect(firstCopy).toContain("event=");
  await item(/pot1\.txt/).click();
  await expect(page).not.toHaveURL(firstCopy);

  await item(/^296 more/).click();
  await expect(item(/pot5\.txt/)).toBeVisible();
  expect(await ui.original.getByRole("treeitem").count()).toBeLessThan(60);

  await item(/^Tools/).click();
  await expect(item("The agent's tools 2, 1 never called")).toBeVisible();
  await item("MCP desk 2, none called").click();
  await item("mcp__desk__find never called").click();
  await expect(ui.tab("Blocks")).toHaveAttribute("aria-selected", "true");
  await expect(ui.original.locator(".full-text")).toContainText("The tool mcp__desk__find.");
  await page.goBack();
  await expect(item("mcp__desk__find never called")).toBeVisible();
});

test("the tree and a caveat work by keyboard, and the arrows do not step to another round", async ({
  page,
  ui,
  product,
}) => {
  await page.goto(`/c/${await imported(product, agentBody(2))}`);
  const active = ui.original.locator('[role="treeitem"][data-active="true"]');
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await ui.original.getByRole("tree").focus();
  await press("ArrowDown");
  await expect(active).toContainText("Tools");
  await press("ArrowRight", "ArrowRight");
  await expect(active).toHaveAttribute("aria-level", "2");
  await press("ArrowLeft", "ArrowLeft");
  await expect(active).toHaveAttribute("aria-expanded", "false");
  expect(page.url()).not.toContain("request=");
  await press("ArrowDown", "ArrowDown", "ArrowDown");
  await expect(active).toContainText("CLAUDE.md");
  await press("Enter");
  await expect(page).toHaveURL(/event=/);
  await ui.tab("Blocks").click();
  await expect(ui.original.locator('[aria-current="true"]').first()).toContainText("rules/srv/jam/CLAUDE.md");

  await expect(page.getByText("The file holds no requests")).toBeHidden();
  await ui.button("reconstructed").focus();
  await press("Enter");
  await expect(page.getByRole("dialog", { name: "reconstructed" })).toContainText("The file holds no requests");
  await expectSound(page);
  await press("Escape");
  await expect(ui.button("reconstructed")).toBeFocused();
});

test("a lab opens on its blocks, and has contents too", async ({ page, ui, product }) => {
  await page.goto(`/c/${await product.conversation("remember codeword=amber")}`);
  await expect(ui.tab("Blocks")).toHaveAttribute("aria-selected", "true");
  await ui.tab("Contents").click();
  await page.reload();
  await expect(ui.original.getByRole("treeitem", { name: "Skill list" })).toBeVisible();
});

test("a request that is too long to build shows its groups and its secret, and its names when asked", async ({
  page,
  ui,
  product,
}) => {
  const token = `ghp_${"aB3dE5gH7jK9".repeat(3)}`;
  await page.goto(`/c/${await imported(product, chat(120, token))}`);
  await expect(ui.original.getByRole("treeitem")).toHaveText([/^Messages/]);
  await ui.button("seems to hold a secret").click();
  await expect(page.getByRole("dialog")).toContainText("a GitHub token");
  await page.keyboard.press("Escape");
  await ui.button("List by name").click();
  await expect(ui.original.getByRole("treeitem", { name: "Prompts" })).toBeVisible();
});

test("a long answer says how much of it is not shown, and shows that", async ({ page, ui, product }) => {
  const messages = [chat(1)[0], { role: "assistant", content: `${"jam ".repeat(5000)}The end.` }];
  await page.goto(`/c/${await imported(product, messages)}`);
  await expect(ui.button("Show 8 more characters")).toBeAttached();
  await expect(ui.answer()).not.toContainText("The end.");
  await ui.button("Show 8 more characters").click();
  await expect(ui.answer()).toContainText("The end.");
});

test("the Bytes diff opens at the change, formatted or not", async ({ page, ui, product }) => {
  const messages = [...chat(1, "Stir the jam. ".repeat(1500)), { role: "user", content: "Marmalade?" }, chat(1)[1]];
  await page.goto(`/c/${await imported(product, messages)}?tab=diff`);
  const change = ui.original.locator(".editor.modified .view-line", { hasText: "Marmalade" });
  await ui.original.getByRole("checkbox", { name: "Bytes" }).check();
  await expect(change).toBeInViewport();
  await ui.original.getByRole("checkbox", { name: "Format" }).uncheck();
  await expect(
    ui.original.locator(".editor.modified .view-line", { hasText: /"content":"Marmalade|"text":"Marmalade/ }),
  ).toBeInViewport();
});
