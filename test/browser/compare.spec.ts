import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

const section = (page, name) => page.getByRole("region", { name, exact: true });

test("two runs are compared from a conversation, traced, swapped and followed to an event", async ({
  page,
  product,
}) => {
  const a = await product.conversation("My codeword is amber.", "Use port 7311 <img src=x>.");
  const b = await product.conversation("My codeword is amber.", "Water the plants.", "Use port 7312 <img src=x>.");
  await product.conversation("Something else.");
  await page.goto(`/c/${a}`);
  await page.getByRole("link", { name: "Compare" }).click();
  await expect(section(page, "Others").getByRole("button")).toHaveText([/Something else/]);
  await expectSound(page);
  await section(page, "With the same first prompt").getByRole("button").click();
  await expect(page).toHaveURL(`/compare?a=${a}&b=${b}`);
  await expect(section(page, "Where they part")).toContainText("Turn 2: Only B has this turn.");
  await page.getByRole("button", { name: /^Differs in prompt/ }).click();
  await expect(section(page, "Turns").locator(".compare-line").first()).toHaveText("AUse port 7311 <img src=x>.");

  await page.getByRole("searchbox", { name: "Trace a text in both" }).fill("port 7312");
  await page.keyboard.press("Enter");
  await expect(section(page, "Turns").getByText("✓ sent")).toHaveCount(1);
  await expectSound(page);
  await page.getByRole("button", { name: "Swap" }).click();
  await expect(page).toHaveURL(`/compare?a=${b}&b=${a}&q=port+7312`);
  await page.reload();
  await section(page, "Where they part")
    .getByRole("link", { name: /^A: request/ })
    .click();
  await expect(page).toHaveURL(new RegExp(`/c/${b}\\?request=r_\\w+&event=\\d+&q=port\\+7312`));

  expect(await product.api(`/conversations/${a}/compare?with=${b}&trace=amber`)).toEqual(
    await product.command("compare", a, b, "--trace", "amber"),
  );
});

test("two ticked rows are compared, and a missing conversation is named", async ({ page, product }) => {
  await product.conversation("hello");
  await product.conversation("hello");
  await page.goto("/");
  const ticks = page.getByRole("checkbox", { name: "Select hello", exact: true });
  await ticks.first().check();
  await expect(page.getByRole("link", { name: "Compare" })).toHaveCount(0);
  await ticks.last().check();
  await page.getByRole("link", { name: "Compare" }).click();
  await expect(page.getByText("No differences.")).toBeVisible();
  await page.goto("/compare?a=latest&b=gone");
  await expect(page.getByRole("alert")).toContainText("No conversation has the id gone");
});
