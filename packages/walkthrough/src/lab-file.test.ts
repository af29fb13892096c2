import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { inRepository, scratchFolder } from "../../core/test/scratch.ts";
import { findLab, openLab } from "./lab-file.ts";

test("a lab file may be saved in UTF-16", async () => {
  const [labs, path] = [inRepository("fixtures/labs"), join(scratchFolder(), "codeword.yaml")];
  writeFileSync(path, `\ufeff${readFileSync(join(labs, "codeword.yaml"))}`, "utf16le");
  expect(await openLab(labs, path)).toEqual(await findLab(labs, "codeword"));
});
