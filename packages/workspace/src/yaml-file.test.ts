import { expect, test } from "vitest";
import { z } from "zod";
import { parseYaml } from "./yaml-file.ts";

test.each(["\n", "\r\n", "\r"])("lines may end in %j", (ending) => {
  const text = ["\ufeffa: 1", "b: |", "  two", "  lines", ""].join(ending);
  expect(parseYaml(z.unknown(), text, "The file")).toEqual({ a: 1, b: "two\nlines\n" });
});

test("a no-break space after a key is named as the cause", () => {
  expect(() => parseYaml(z.unknown(), "a: 1\nb:\u00a02\nc: 3\n", "The file")).toThrow("Line 2 has a no-break space");
});
