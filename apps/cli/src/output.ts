import { styleText } from "node:util";
import { messageOf, systemCode } from "@context-lab/core";
import { type Line, plain } from "./text/layout.ts";

export const EXIT = { checkFailed: 1, badInput: 2, bug: 70 } as const;

/** Text from a file must not be able to steer the terminal, nor to turn the text beside it around. */
function printable(line: string): string {
  return line.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

function coloured(line: Line): string {
  return [line]
    .flat()
    .map((span) => (typeof span === "string" ? printable(span) : styleText(span.tone, printable(span.text))))
    .join("");
}

export function say(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

/** JSON may leave the controls from 127 up unescaped, and some terminals obey them. */
export function printJson(value: unknown): void {
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  process.stdout.write(`${JSON.stringify(value).replace(/\p{Cc}/gu, escaped)}\n`);
}

/** Writes a command's result: one JSON value with --json, and otherwise lines for a person. */
export function print({ json }: { json?: boolean }, value: unknown, lines: readonly Line[]): void {
  const { stdout } = process;
  const write = stdout.isTTY && stdout.hasColors() ? coloured : (line: Line): string => printable(plain(line));
  if (json) printJson(value);
  else stdout.write(`${lines.map(write).join("\n")}\n`);
}

/** The columns that output has to fit. A file or a pipe has no limit. */
export function terminalWidth(): number {
  return (process.stdout.isTTY && process.stdout.columns) || Number.POSITIVE_INFINITY;
}

/** A reader such as `head` may go away early, which changes neither the work nor the exit code. */
export function onOutputError(error: unknown): void {
  if (systemCode(error) === "EPIPE") return;
  say(`The output cannot be written: ${messageOf(error)}.`);
  process.exitCode = EXIT.badInput;
}

const PROGRESS_MS = 2000;

/** Says a line only if none has been said for a while, so that quick work says nothing. */
export function progressTeller(): (line: string) => void {
  let toldAt = Date.now();
  return (line) => {
    if (Date.now() - toldAt < PROGRESS_MS) return;
    toldAt = Date.now();
    say(line);
  };
}
