import { chromium } from "@playwright/test";
import { findChromium } from "../packages/share/src/walkthrough/programs.mjs";

/** Gives work a new page with an empty cache, in a browser that has finished starting. */
export async function inBrowser(work) {
  const browser = await chromium.launch({
    executablePath: await findChromium(),
    args: ["--disable-background-networking"],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    page.setDefaultTimeout(120_000);
    await page.waitForTimeout(1500);
    return await work(page);
  } finally {
    await browser.close();
  }
}

/**
 * From a click on the last match of one selector to the first frame in which another's text has changed, timed in the page.
 * It fails if the page had asked for anything of the request `unread` before the click.
 */
export async function timeUntil(page, clicked, changing, unread = undefined) {
  await page.waitForTimeout(300);
  return page.evaluate(
    async ([target, watched, request]) => {
      if (request && performance.getEntriesByType("resource").some(({ name }) => name.includes(`/requests/${request}`)))
        throw new Error(`Request ${request} was read ahead.`);
      const text = () => document.querySelector(watched)?.textContent;
      const [before, start] = [text(), performance.now()];
      [...document.querySelectorAll(target)].at(-1).click();
      while (text() === before || !text()) {
        if (performance.now() - start > 20_000)
          throw new Error(`${watched} did not change after a click on ${target}.`);
        await new Promise(requestAnimationFrame);
      }
      return performance.now() - start;
    },
    [clicked, changing, unread],
  );
}
