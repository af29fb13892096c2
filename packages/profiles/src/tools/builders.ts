import { plural } from "@context-lab/core";
import { recordOr, textOr } from "@context-lab/formats";
import {
  type FileRead,
  type FileWrite,
  type LineRange,
  linesLabel,
  type TaskStatus,
  type ToolAction,
  type ToolUse,
} from "./use.ts";

/** A call that touches no file. */
export function plainUse(action: ToolAction, label: string, subject: unknown, detail?: unknown): ToolUse {
  const use: ToolUse = { action, label, subject: textOr(subject), reads: [], writes: [] };
  return textOr(detail) === "" ? use : { ...use, detail: textOr(detail) };
}

/** Models sometimes write a number as a string, which tools accept. */
export function wholeNumber(value: unknown): number | undefined {
  const number = typeof value === "string" && value !== "" ? Number(value) : value;
  return typeof number === "number" && Number.isSafeInteger(number) ? number : undefined;
}

export function linesBetween(first: unknown, last: unknown): LineRange | undefined {
  const from = Math.max(1, wholeNumber(first) ?? 1);
  const end = wholeNumber(last) ?? -1;
  const to = end < from ? null : end;
  return from === 1 && to === null ? undefined : { from, to };
}

export function linesFrom(first: unknown, count: unknown): LineRange | undefined {
  const from = Math.max(1, wholeNumber(first) ?? 1);
  return linesBetween(from, from + (wholeNumber(count) ?? 0) - 1);
}

type Extent = { [Key in "lines" | "portion" | "mostLines"]?: FileRead[Key] | undefined };

export function readUse(path: unknown, { lines, portion, mostLines }: Extent = {}): ToolUse | null {
  if (typeof path !== "string" || path === "") return null;
  const read: FileRead = {
    path,
    ...(lines && { lines }),
    ...(portion && { portion }),
    ...(mostLines && { mostLines }),
  };
  return { ...plainUse("read", "Read", path, portion ?? (lines && linesLabel(lines))), reads: [read] };
}

export function writeUse(path: unknown, content: unknown): ToolUse | null {
  if (typeof path !== "string" || path === "") return null;
  if (typeof content !== "string") return { ...plainUse("write", "Write", path), writes: [{ path }] };
  const detail = plural(linesOf(content).length, "line");
  return { ...plainUse("write", "Write", path, detail), writes: [{ path, content }] };
}

function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\n$/, "").split("\n");
}

/** The lines that both texts start and end with are context, and all between them counts as replaced. */
function diffOf(before: string[], after: string[]): string {
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  while (start < shorter && before[start] === after[start]) start++;
  let end = 0;
  while (end < shorter - start && before.at(-1 - end) === after.at(-1 - end)) end++;
  return [
    ...before.slice(0, start).map((line) => ` ${line}`),
    ...before.slice(start, before.length - end).map((line) => `-${line}`),
    ...after.slice(start, after.length - end).map((line) => `+${line}`),
    ...before.slice(before.length - end).map((line) => ` ${line}`),
  ].join("\n");
}

export function editUse(path: unknown, replacements: [before: unknown, after: unknown][]): ToolUse | null {
  if (typeof path !== "string" || path === "") return null;
  const diff = replacements
    .map(([before, after]) => diffOf(linesOf(textOr(before)), linesOf(textOr(after))))
    .filter(Boolean)
    .join("\n@@\n");
  return changesUse([diff === "" ? { path } : { path, diff }]);
}

export function changesUse(writes: FileWrite[]): ToolUse | null {
  if (writes.length === 0) return null;
  const subject = writes.map(({ path }) => path).join(", ");
  const isWhole = writes.every(({ content }) => content !== undefined);
  return { ...(isWhole ? plainUse("write", "Write", subject) : plainUse("edit", "Edit", subject)), writes };
}

/** The replacements of a tool that takes a list of them. */
export function replacementsIn(edits: unknown, before: string, after: string): [unknown, unknown][] {
  return Array.isArray(edits) ? edits.map(recordOr).map((edit) => [edit[before], edit[after]]) : [];
}

export function taskStatus(status: unknown): TaskStatus {
  if (status === true || status === "completed" || status === "done") return "done";
  if (status === "in_progress" || status === "in-progress") return "active";
  return status === "cancelled" ? "cancelled" : "pending";
}

/** A call that gives the whole plan. `textKey` names the member that holds a task's words. */
export function planUse(list: unknown, textKey: string, statusKey = "status"): ToolUse | null {
  if (!Array.isArray(list)) return null;
  const tasks = list.map((item: unknown) => ({
    text: typeof item === "string" ? item : textOr(recordOr(item)[textKey]),
    status: taskStatus(recordOr(item)[statusKey]),
  }));
  if (tasks.length > 0 && tasks.every(({ text }) => text === "")) return null;
  const done = tasks.filter(({ status }) => status === "done").length;
  const current = tasks.find(({ status }) => status === "active") ?? tasks.find(({ status }) => status === "pending");
  return {
    ...plainUse("plan", "Plan", current?.text, `${done} of ${tasks.length} done`),
    plan: { kind: "set", tasks },
  };
}
