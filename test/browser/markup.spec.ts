import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "./support/console.ts";

/** It breaks out of text and of attributes, and has no slash, so that it can be a file's name too. */
const markup = (place) => `"'><img data-injected src=x onerror=alert(1)>${place}`;
const SCRIPT = "</script></style></title><b data-injected>[link](javascript:alert(1)) ![](http://127.0.0.1:1/a.png)";

/** No element was made of the markup, and nothing links to or loads an address from it. */
async function expectInert(page) {
  await expect(page.locator('[data-injected], [href^="javascript"], [src="x"], [src*="127.0.0.1:1/"]')).toHaveCount(0);
}

async function expectShown(page, places) {
  for (const place of places) await expect(page.locator("body")).toContainText(markup(place));
  await expectInert(page);
}

/** Opens every tab of every pane. */
async function expectInertTabs(page, ui) {
  const names = await page.getByRole("tab").allInnerTexts();
  expect(names.length).toBeGreaterThan(5);
  for (const name of names) {
    await ui.openDrawer(name);
    await expect(ui.tab(name)).toHaveAttribute("aria-selected", "true");
    await expectInert(page);
  }
  const more = ui.region("Drawer").getByRole("button", { name: "More", exact: true });
  if ((await more.count()) === 0) return;
  await more.click();
  await page.getByRole("menu").waitFor();
  const rest = await page.getByRole("menuitem").allInnerTexts();
  await page.keyboard.press("Escape");
  for (const name of rest) {
    await ui.openDrawer(name);
    await expect(ui.tab(name)).toHaveAttribute("aria-selected", "true");
    await expectInert(page);
  }
}

async function inConsoleAndExport({ page, product }, id, check) {
  const { file } = await product.command("export", id, "--out", join(product.folder, "page.html"));
  for (const address of [`/c/${id}`, pathToFileURL(file).href]) {
    await page.goto(address);
    await check();
  }
}

test("markup in any part of a captured call stays text, in the console and in its export", async ({
  page,
  ui,
  product,
}) => {
  const call = { name: markup("tool"), arguments: JSON.stringify({ [markup("key")]: SCRIPT }) };
  await product.proxied("/chat/completions", {
    model: markup("model"),
    tools: [{ type: "function", function: { name: call.name, description: markup("description") } }],
    messages: [
      { role: "system", content: markup("instructions") },
      { role: "user", content: markup("title") },
      { role: "assistant", content: markup("reply"), tool_calls: [{ id: markup("id"), function: call }] },
      { role: "tool", tool_call_id: markup("id"), content: markup("result") },
      {
        role: "user",
        content: [
          { type: "text", text: SCRIPT },
          { type: "image_url", image_url: { url: "http://127.0.0.1:1/a.png" } },
          { type: markup("type") },
        ],
      },
    ],
  });
  const [{ id }] = (await product.api("/conversations")).items;
  await inConsoleAndExport({ page, product }, id, async () => {
    await ui.history.getByText("System prompt").click();
    await expectShown(page, ["title", "tool", "reply", "result", "instructions"]);
    await page.getByRole("searchbox").fill(markup("result"));
    await expect(ui.region("Trace")).toContainText("sent");
    await expectInertTabs(page, ui);
  });
});

test("markup in a file, its name, a title or a note stays text, in the console and in its export", async ({
  page,
  ui,
  product,
}) => {
  const { id } = await product.api("/conversations", { title: markup("title") });
  const project = `git/projects/${markup("project")}`;
  const { requests } = await product.api(`/conversations/${id}/turns`, {
    text: [
      `call react.write ${JSON.stringify({ path: `${project}/${markup("file")}`, text: SCRIPT })}`,
      `call react.publish ${JSON.stringify({ path: project })}`,
    ].join("\n"),
    attachments: [{ name: `${markup("upload")}.html`, text: markup("content") }],
  });
  const body = JSON.stringify({ note: markup("note") });
  await fetch(`${product.url}/api/requests/${requests.at(-1)}/bookmark`, { method: "PUT", body });
  await inConsoleAndExport({ page, product }, id, async () => {
    await expectShown(page, ["title", "project", "file", "upload"]);
    await ui.region("LOCAL").locator('[data-path$="upload.html"]').click();
    await expect(page.getByRole("dialog")).toContainText("content");
    await expectInert(page);
    await ui.button("Close").click();
    await expectInertTabs(page, ui);
    await ui.openDrawer("Bookmarks (1)");
    await expectShown(page, ["note"]);
  });
});
