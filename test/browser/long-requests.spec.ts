import { expect, test } from "./support/console.ts";

const chat = (turns, padding = "") =>
  Array.from({ length: turns }, (_, index) => [
    { role: "user", content: `Question ${index + 1}? ${padding}` },
    { role: "assistant", content: `Answer ${index + 1}.` },
  ]).flat();

/** The last word of each address under /api that the page asks for, with its query. */
function routesAskedBy(page) {
  const asked = [];
  page.on("request", (request) => request.url().includes("/api/") && asked.push(request.url().split("/").at(-1)));
  return asked;
}

test("a long reconstructed request reads its turns as they come on screen, and its bytes only when asked", async ({
  page,
  ui,
  product,
}) => {
  const [{ id }] = (await product.api("/import", chat(300))).conversations;
  const asked = routesAskedBy(page);
  const pagesAsked = () => asked.filter((route) => route.startsWith("turn-blocks"));
  await page.goto(`/c/${id}?tab=blocks`);
  await expect(ui.original).toContainText("Question 300?");
  await expect(ui.original).toContainText("size and sha256 pending");
  await expect(ui.original).toContainText("not known until the whole request is built");
  expect(pagesAsked()).toEqual([]);
  expect(asked.filter((route) => route === "outline?turns=0&requests=0")).toHaveLength(1);

  await ui.original.getByRole("button", { name: "297 more turns" }).click();
  await expect(ui.original).toContainText("Question 3?");
  await ui.original.locator(".pane-body").evaluate((list) => list.scrollTo(0, list.scrollHeight / 2));
  await expect(ui.original).toContainText("Question 152?");
  expect(pagesAsked().length).toBeLessThan(6);

  const { firstSeq } = (await product.api(`/conversations/${id}/turns`)).items.find(({ turn }) => turn === 217);
  await page.goto(`/c/${id}?tab=blocks&event=${firstSeq}`);
  await expect(ui.original.locator('[aria-current="true"]')).toContainText("Question 217?");
  expect(asked).not.toContain("body");

  const last = (await product.api(`/conversations/${id}/requests`)).items.at(-1);
  const { sha256, tokens } = await product.api(`/requests/${last.id}`);
  const figure = `${tokens.input.toLocaleString("en-US")} tok`;
  await expect(ui.original.locator(".request-facts")).toContainText(figure);
  await ui.button("Build it").click();
  await expect(ui.original.locator(".request-facts")).toContainText(`sha256 ${sha256.slice(0, 6)}`);
  await expect(ui.original.locator(".request-facts")).toContainText(figure);
  await expect(ui.original).not.toContainText("pending");
});

test("a large captured request reads its blocks by page, and a live call brings only what it added", async ({
  page,
  ui,
  product,
}) => {
  const messages = [{ role: "system", content: "Be brief." }, ...chat(110, "tea ".repeat(120))];
  const call = async (content) => {
    messages.push({ role: "user", content });
    const { choices } = await product.proxied("/chat/completions", { model: "small", messages });
    messages.push(choices[0].message);
  };
  await call("remember shelf=north");
  const [{ id, events }] = (await product.api("/conversations")).items;
  const asked = routesAskedBy(page);
  await page.goto(`/c/${id}?tab=blocks&drawer=grid`);
  await expect(ui.original).toContainText("remember shelf=north");
  await page.locator(".grid-view").waitFor();
  await ui.original.getByRole("button", { name: "216 more blocks" }).click();
  await expect(ui.original).toContainText("Question 5?");
  expect(asked.filter((route) => /^(blocks|body)/.test(route))).toEqual(["blocks?from=0&to=99"]);

  asked.length = 0;
  await call("remember jars=12");
  await expect(ui.history).toContainText("remember jars=12");
  await expect.poll(() => asked).toContain("visibility?after=1");
  const firstEvents = asked.flatMap((route) => /^events\?after=(\d+)/.exec(route)?.[1] ?? []).map(Number);
  expect(Math.min(...firstEvents)).toBe(events);
  expect(asked.filter((route) => /^(body|conversations|outline\?turns=0)/.test(route))).toEqual([]);
});

test("a page of blocks that cannot be read says so, and can be tried again", async ({ page, ui, product }) => {
  const [{ id }] = (await product.api("/import", chat(110))).conversations;
  await page.route("**/turn-blocks?from=0&*", (route) => route.abort(), { times: 1 });
  await page.goto(`/c/${id}?tab=blocks`);
  await ui.original.getByRole("button", { name: "107 more turns" }).click();
  await expect(ui.original).toContainText("The server does not answer");
  await ui.button("Try again").first().click();
  await expect(ui.original).toContainText("Question 3?");
});

test("the grid of a long conversation writes no number that its edge would cut", async ({ page, product }) => {
  const [{ id }] = (await product.api("/import", chat(300))).conversations;
  await page.addInitScript(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    window.overhangs = {};
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
      window.overhangs[text] = x + this.measureText(text).width / 2 - this.canvas.width;
      fillText.call(this, text, x, y);
    };
  });
  await page.goto(`/c/${id}?drawer=grid`);
  await page.waitForFunction(() => "200" in window.overhangs);
  const overhangs = Object.entries(await page.evaluate(() => window.overhangs));
  expect(overhangs.filter(([text, pixels]) => /^\d+$/.test(text) && pixels > 0)).toEqual([]);
});

test("the contents of one request are not shown under another that is still being built", async ({
  page,
  ui,
  product,
}) => {
  const [{ id }] = (await product.api("/import", chat(3))).conversations;
  await page.goto(`/c/${id}`);
  const sizes = ui.original.getByRole("tree");
  await sizes.getByRole("treeitem", { name: "Prompts" }).click();
  await expect(sizes).toContainText("Question 3?");
  let release = () => undefined;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await page.route("**/contents/changes", (route) => released.then(() => route.continue()));
  await ui.button("Previous round").click();
  await expect(ui.answer()).toHaveText("Answer 2.");
  await expect(ui.original.locator(".contents")).toHaveCSS("opacity", "0");
  release();
  await expect(sizes).toContainText("Question 2?");
  await expect(sizes).not.toContainText("Question 3?");
});

test("the files of a request that is not built are read only when they are asked for", async ({
  page,
  ui,
  product,
}) => {
  const [{ id }] = (await product.api("/import", chat(300))).conversations;
  const asked = [];
  page.on("request", (request) => /requests\/\w+\/(files|live-view)$/.test(request.url()) && asked.push(request.url()));
  await page.goto(`/c/${id}`);
  await expect(ui.original.getByRole("tree")).toBeVisible();
  expect(asked).toEqual([]);
  await ui.button("Show its live view and files").click();
  await expect(ui.region("Workspace map")).toBeVisible();
  await expect.poll(() => asked.length).toBeGreaterThanOrEqual(2);
});
