import { messageOf, parseInput, UserError } from "@context-lab/core";
import { parse } from "yaml";
import type { z } from "zod";

/** Checks a YAML text against a schema. `what` names it in the error, such as "The agent default". */
export function parseYaml<T>(schema: z.ZodType<T>, text: string, what: string): T {
  let value: unknown;
  try {
    value = parse(text, { logLevel: "error" });
  } catch (error) {
    throw new UserError(
      "invalid-input",
      `${what} is not valid YAML: ${messageOf(error).split("\n")[0]?.replace(/:$/, ".")}`,
    );
  }
  return parseInput(schema, value, what);
}

/** A Markdown file that opens with YAML between two lines of `---`. */
export function parseFrontMatter<T>(schema: z.ZodType<T>, text: string, what: string): T & { body: string } {
  const [, yaml, body = ""] = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)/s.exec(text.replace(/\r\n?/g, "\n")) ?? [];
  if (yaml === undefined) throw new UserError("invalid-input", `${what} must open with YAML between two lines of ---.`);
  return { ...parseYaml(schema, yaml, what), body: body.trim() };
}
