import type { Format } from "@context-lab/core";
import { CODECS } from "./formats.ts";
import { rawElements, rawMembers, withElements, withMembers } from "./raw-json.ts";

/** A request's text, opened at its list of messages. */
export interface RawBody {
  members: Map<string, string>;
  items: string[];
  /** The text with other messages, and any other members changed. */
  rewrite(items: readonly string[], changes?: Readonly<Record<string, string | undefined>>): string;
}

export function openRawBody(format: Format, text: string): RawBody {
  const name = CODECS[format].list;
  const members = rawMembers(text);
  const written = members.get(name) ?? "";
  const list = written.startsWith("[")
    ? written
    : written.startsWith('"')
      ? `[{"role":"user","content":${written}}]`
      : "[]";
  return {
    members,
    items: rawElements(list),
    rewrite: (items, changes) => withMembers(text, { ...changes, [name]: withElements(list, items) }),
  };
}
