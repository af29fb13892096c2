import { describeIssues, excerpt, LIMITS, messageOf, pathLabel, plural, UserError } from "@context-lab/core";
import {
  CST,
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  parseDocument,
  visit,
} from "yaml";
import type { z } from "zod";

/** Where a path leads in the text, or else the deepest key on the way to it that is there. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  let [node, offset]: [unknown, number] = [document.contents, document.contents?.range?.[0] ?? 0];
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step))
      : undefined;
    const item = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(item)) break;
    [node, offset] = [pair ? pair.value : item, item.range?.[0] ?? offset];
  }
  return offset;
}

function keepAsWritten(document: Document, keys: readonly string[]): void {
  visit(document, {
    Pair(_, { key, value }) {
      if (keys.includes(String(key)) && isScalar(value) && value.value !== null) value.value = value.source;
    },
  });
}

/** Text copied from a web page has these, and they look like spaces. */
function noBreakHint(text: string): string {
  const at = text.split(/\r\n?|\n/).findIndex((line) => /^[ -]*([\w-]+:)?\u00a0/.test(line));
  return at < 0 ? "" : ` Line ${at + 1} has a no-break space (U+00A0): type an ordinary one in its place.`;
}

/** The library's parser is a loop, but what it does next recurses, so the depth is taken here. */
function checkLimits(text: string, what: string): void {
  if (text.length > LIMITS.yamlChars)
    throw new UserError("too-large", `${what} is longer than the limit of ${plural(LIMITS.yamlChars, "character")}.`);
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    const { stack } = parser;
    if (stack.length > LIMITS.jsonDepth && stack.filter(CST.isCollection).length > LIMITS.jsonDepth)
      throw new UserError("too-large", `${what} nests deeper than the limit of ${LIMITS.jsonDepth} levels.`);
  }
}

export interface YamlOptions {
  /** Keys whose value is text however it looks, so that 01234 does not become 1234. With these, every key is text too. */
  textKeys?: readonly string[];
}

/** A YAML or JSON text that knows where its keys stand. `what` names it in errors. */
export class YamlFile {
  private readonly lines = new LineCounter();
  private readonly document: Document;
  private readonly value: unknown;
  private readonly what: string;

  constructor(text: string, what: string, { textKeys }: YamlOptions = {}) {
    this.what = what;
    // YAML counts a lone return as a line break, but the library does not.
    const source = text.replace(/\r(?!\n)/g, "\n");
    checkLimits(source, what);
    this.document = parseDocument(source, {
      // It would quote the line of every error, and only the first is told.
      prettyErrors: false,
      lineCounter: this.lines,
      logLevel: "error",
      stringKeys: textKeys !== undefined,
    });
    try {
      const [problem] = this.document.errors;
      if (problem) {
        const { line, col } = this.lines.linePos(problem.pos[0]);
        throw new Error(`${excerpt(problem.message, 200)} at line ${line}, column ${col}.`);
      }
      if (textKeys) keepAsWritten(this.document, textKeys);
      this.value = this.document.toJS();
    } catch (error) {
      throw new UserError(
        "invalid-input",
        `${what} is not valid YAML: ${excerpt(messageOf(error), 300)}${noBreakHint(text)}`,
      );
    }
  }

  private withLine(message: string, path: readonly PropertyKey[]): string {
    return `${message} (line ${this.lines.linePos(offsetOf(this.document, path)).line})`;
  }

  /** The error gives each wrong key and its line. */
  parse<T>(schema: z.ZodType<T>): T {
    const result = schema.safeParse(this.value);
    if (result.success) return result.data;
    for (const issue of result.error.issues) {
      const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
      Object.assign(issue, { message: this.withLine(issue.message, path) });
    }
    throw new UserError("invalid-input", `${this.what} is not valid. ${describeIssues(result.error)}`);
  }

  /** The same kind of error, for a value that has the right shape and proves wrong later. */
  refusal(path: readonly PropertyKey[], message: string): UserError {
    return new UserError(
      "invalid-input",
      `${this.what} is not valid. ${pathLabel(path)}: ${this.withLine(message, path)}`,
    );
  }

  /** In the order in which they are written, which an object does not keep for numbers. */
  keysAt(path: readonly string[]): string[] {
    const node = this.document.getIn(path);
    return isMap(node) ? node.items.map(({ key }) => String(key)) : [];
  }

  /** The text with one value changed, and its comments kept. */
  textWith(path: readonly string[], value: string): string {
    const copy = this.document.clone();
    copy.setIn(path, value);
    return copy.toString({ lineWidth: 0 });
  }
}

export function parseYaml<T>(schema: z.ZodType<T>, text: string, what: string): T {
  return new YamlFile(text, what).parse(schema);
}
