import { excerpt, toBytes, UserError } from "@context-lab/core";
import { repositoryOf } from "./refs.ts";

const NAME_BYTES = 255;
const PATH_BYTES = 800;
const WRITABLE = "files/, git/projects/NAME/ or git/snapshots/NAME/";

/** A tool's failure that the model can act on. */
export function refuse(message: string): UserError {
  return new UserError("invalid-input", message);
}

/** Git refuses every spelling that some file system takes for `.git`. */
export function isGitFolder(name: string): boolean {
  return /^(\.git|git~1)[. ]*(:.*)?$/i.test(name.replace(/\p{Cf}/gu, ""));
}

/**
 * A store's database and SQLite's files beside it. Nothing but SQLite may open them: a process that closes any handle on a
 * file loses its locks on it, and with them what it writes from then on. The calls in its spool are as private as the store.
 */
export function isStoreFile(name: string): boolean {
  return /^(context-lab\.db(-wal|-shm)?|\d{14}-\d{10}-r_[0-9a-f]{16}|spare-[0-9a-f-]{36})$/i.test(name);
}

function faultOf(input: string, names: readonly string[]): string | null {
  if (/^([/\\~]|[A-Za-z]:[/\\])/.test(input) && !/^~[^/]/.test(input)) return "is absolute. Give a relative path";
  if (/[\p{Cc}\p{Zl}\p{Zp}\\]/u.test(input) || !input.isWellFormed())
    return "holds a backslash or a control character. Separate folders with /";
  if (names.includes("..")) return "holds .., which could lead outside. Give the path without it";
  if (names.some(isGitFolder)) return "holds .git, which belongs to git. Choose another name";
  const tooLong = toBytes(input).length > PATH_BYTES || names.some((name) => toBytes(name).length > NAME_BYTES);
  return tooLong ? `is too long. A name may have ${NAME_BYTES} bytes, and a path ${PATH_BYTES}` : null;
}

/** A relative path in its one spelling, or an error. The root is the empty path. */
export function cleanPath(input: string): string {
  const names = input.split("/").filter((name) => name !== "" && name !== ".");
  const fault = faultOf(input, names) ?? faultOf(names.join("/"), names);
  if (fault) throw refuse(`The path ${excerpt(input, 120)} ${fault}.`);
  return names.join("/");
}

export function joinPath(...parts: string[]): string {
  return parts.filter(Boolean).join("/");
}

/** Whether a path is the folder itself or lies below it. */
export function isWithin(path: string, folder: string): boolean {
  return folder === "" || path === folder || path.startsWith(`${folder}/`);
}

export function relativeTo(path: string, folder: string): string {
  return folder === "" ? path : path.slice(folder.length + 1);
}

/** "a" and "a/b", for "a/b/c". */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

export function isWritable(file: string): boolean {
  const repository = repositoryOf(file);
  return repository ? file !== repository : file.startsWith("files/");
}

/** Read-only is enforced here, since a file's mode means nothing to root. */
export function checkWritable(file: string): void {
  if (isWritable(file)) return;
  throw refuse(
    /^(attachments|pulled|external)\//.test(file)
      ? `${file} is read-only. Use react.checkout on its ref, to a path in files/ or git/projects/, and change that copy.`
      : `${file || "The root"} is not a file in a writable area. Use a path inside ${WRITABLE}.`,
  );
}

export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

export const REF_FORMS = "A ref looks like conv:fi:turn_1.files/a.md, conv:ev:turn_1.4, S1, sk:NAME or OWNER:path.";

export function parseFileRef(ref: string): { turn: number; path: string } {
  const [, turn, path = ""] = /^conv:fi:turn_(\d{1,9})(?:\.(.*))?$/s.exec(ref) ?? [];
  if (turn === undefined) throw refuse(`${excerpt(ref, 120)} is not a well-formed ref. ${REF_FORMS}`);
  return { turn: Number(turn), path: cleanPath(path) };
}

/**
 * What an import leaves alone in a folder: hidden names, a store, an agent's credentials, SQLite's working files, and the
 * notes and long tool outputs that agents keep beside their logs.
 */
export function isPassedOver(name: string): boolean {
  return (
    /^\.|^agent-.*\.meta\.json$|^tool-(results|output)$|^(mcp-)?auth\.json$|\.db-(wal|shm)$/.test(name) ||
    isStoreFile(name)
  );
}
