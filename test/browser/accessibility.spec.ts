import { expect, test } from "./support/console.ts";
import { expectSound } from "./support/soundness.ts";

for (const [colorScheme, viewport] of [
  ["light", { width: 1440, height: 900 }],
  ["dark", { width: 1024, height: 768 }],
]) {
  test.describe(`${colorScheme}, ${viewport.width} px wide`, () => {
    test.use({ colorScheme, viewport });

    test("axe finds nothing, and nothing overflows", async ({ page, ui }) => {
      await page.goto("/");
      await expect(ui.button("Run the lab codeword")).toBeVisible();
      await expectSound(page);

      await ui.button("Run the lab codeword").click();
      await expect(ui.answer(ui.region("Replay"))).toHaveText("codeword=amber");
      await expectSound(page);

      await ui.send("js 1 + 1\ncall nothing {}", 3);
      await ui.history.getByRole("button", { name: "No tool named" }).first().click();
      await expectSound(page);

      await ui.send(
        'call web.search {"query": "upgrade"}\njs fs.writeText("git/projects/p/a.md", "a")\ncall react.publish {"path": "git/projects/p"}',
        4,
      );
      await ui.openDrawer("Cost");
      await expect(page.locator(".cache-plot svg")).toBeVisible();
      await expectSound(page);

      await ui.openDrawer("Projects");
      await ui.checkbox(2).uncheck();
      await ui.tab("Exact bytes").click();
      await expect(ui.region("Preview").locator(".view-lines")).toContainText("fixture");
      await expectSound(page);
    });
  });
}
