import { AxeBuilder } from "@axe-core/playwright";
import { expect } from "@playwright/test";

/** axe finds nothing, and nothing overflows the window. */
export async function expectSound(page) {
  const { violations } = await new AxeBuilder({ page }).analyze();
  expect(
    violations.flatMap(({ id, nodes }) =>
      nodes.map(({ target, failureSummary }) => `${id} ${target} ${failureSummary}`),
    ),
  ).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBe(0);
}
