import { test as base, expect } from "@playwright/test";
import { Product } from "./product.ts";

export { expect };

/** The console, in a user's terms. */
class Console {
  constructor(readonly page) {}

  region(name) {
    return this.page.getByRole("region", { name, exact: true });
  }

  get history() {
    return this.region("History");
  }

  get original() {
    return this.region("Original request");
  }

  get prompt() {
    return this.page.getByRole("textbox", { name: "Prompt" });
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  tab(name) {
    return this.page.getByRole("tab", { name, exact: true });
  }

  /** Opens a tab of the drawer, whether it is in the bar or under More. */
  async openDrawer(name: string | RegExp) {
    const drawer = this.region("Drawer");
    await drawer.waitFor();
    if ((await this.tab(name).count()) > 0) return this.tab(name).click();
    await drawer.getByRole("button", { name: "More", exact: true }).click();
    await this.page.getByRole("menuitem", { name, exact: true }).click();
  }

  turn(number) {
    return this.history.locator(`[data-turn="${number}"]`);
  }

  checkbox(number) {
    return this.turn(number).getByRole("checkbox");
  }

  ticksFor(purpose) {
    return this.history.getByRole("radio", { name: purpose });
  }

  answer(column = this.original) {
    return column.locator(".answer pre");
  }

  /** Sends a prompt, and waits until its turn has closed and its last request is on screen. */
  async send(text, turn) {
    await this.prompt.fill(text);
    await this.button("Send").click();
    await expect(this.checkbox(turn)).toBeVisible();
    await expect(this.turn(turn)).toContainText("this turn");
  }

  async tickOnly(turns) {
    await this.button("None").click();
    for (const turn of turns) await this.checkbox(turn).check();
  }

  async drop(name, text, target = "main") {
    const dataTransfer = await this.page.evaluateHandle(
      ([fileName, content]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([content], fileName));
        return transfer;
      },
      [name, text],
    );
    await this.page.dispatchEvent(target, "drop", { dataTransfer });
  }
}

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  product: async ({}, use) => {
    const product = new Product();
    await product.start();
    await use(product);
    await product.dispose();
  },
  baseURL: ({ product }, use) => use(product.url),
  /** Every test also fails on an uncaught error, a breach of the security policy, or a request to anywhere else. */
  ui: async ({ page, product }, use) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on(
      "console",
      (message) => /Content.Security.Policy|-src'/.test(message.text()) && faults.push(message.text()),
    );
    page.on(
      "request",
      (request) => /^http/.test(request.url()) && !request.url().startsWith(product.url) && faults.push(request.url()),
    );
    await use(new Console(page));
    expect(faults).toEqual([]);
  },
});
