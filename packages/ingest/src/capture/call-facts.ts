import {
  CONVERSATION_HEADER,
  credentialsIn,
  excerpt,
  isRecord,
  LIMITS,
  safeHeaders,
  safePath,
  tryJson,
  withoutCredentials,
} from "@context-lab/core";
import type { CallEnding, CallFacts, Naming } from "@context-lab/store";
import { conversationIdOf, type Endpoint, type Json, recordOr, textOr } from "@context-lab/wire";
import { decodeContent } from "./content-encoding.ts";
import { digest } from "./keys.ts";

/** Names are in lower case. */
export type RawHeaders = Readonly<Record<string, unknown>>;

/** The headers in which clients name a conversation, the most exact first, each with those that name its parent. */
const NAMING_HEADERS: readonly [own: string, parents: string[]][] = [
  ["x-claude-code-agent-id", ["x-claude-code-parent-agent-id", "x-claude-code-session-id"]],
  ["x-claude-code-session-id", []],
  ["thread-id", ["session-id"]],
  ["session-id", []],
  ["x-session-id", ["x-parent-session-id"]],
  ["x-session-affinity", ["x-parent-session-id"]],
  ["x-opencode-session", []],
];

/** Node reads header bytes as Latin-1, though a client that sends more than ASCII most often means UTF-8. */
function readable(value: string): string {
  const decoded = Buffer.from(value, "latin1").toString();
  return decoded.includes("\ufffd") || /[^\0-\xff]/.test(value) ? value : decoded;
}

function namingIn(headers: RawHeaders): Naming | null {
  const read = (name: string): string => textOr(headers[name]).trim();
  const title = read(CONVERSATION_HEADER);
  if (title !== "")
    return { source: CONVERSATION_HEADER, id: digest(title), title: excerpt(readable(title), LIMITS.titleChars) };
  const [source, parents = []] = NAMING_HEADERS.find(([name]) => read(name) !== "") ?? [];
  if (source === undefined) return null;
  // An agent's id is its own only within its session.
  const idOf = (name: string): string =>
    digest((name.endsWith("agent-id") ? read("x-claude-code-session-id") : "") + read(name));
  const parent = parents.find((name) => read(name) !== "" && read(name) !== read(source));
  return { source, id: idOf(source), parent: parent && idOf(parent) };
}

/** Some clients name their conversation only in the body. */
export function namingInBody(body: Json): Naming | null {
  const conversation = conversationIdOf(body);
  if (conversation !== "") return { source: "conversation", id: digest(conversation) };
  const user = tryJson(textOr(recordOr(body.metadata).user_id));
  const session = isRecord(user) ? textOr(user.session_id) : "";
  return session === "" ? null : { source: "metadata.user_id", id: digest(session) };
}

export interface RawCall {
  at: string;
  upstream: string;
  url: string | null;
  path: string;
  headers: RawHeaders;
}

/** What may be stored of a call. Its credentials go no further than here. */
export function callFacts({ at, upstream, url, path, headers }: RawCall, endpoint: Endpoint): CallFacts {
  return {
    at,
    ...endpoint,
    naming: namingIn(headers),
    exchange: { upstream, url, path: safePath(path), headers: safeHeaders(headers) },
  };
}

export interface RawResponse {
  status: number;
  headers: RawHeaders;
  body: Uint8Array;
}

/** An error in a reply whose status is 200. Quotes in a model's text are escaped, so they do not match. */
const ERROR = /"error"\s*:\s*[{"]|"type"\s*:\s*"error"/;

/** Changes each line that holds an error. The others are not cut apart, since there may be hundreds of millions. */
function withErrorLines(text: string, change: (line: string) => string): string {
  const errors = new RegExp(ERROR, "g");
  let [changed, from] = ["", 0];
  for (let found = errors.exec(text); found; found = errors.exec(text)) {
    const start = text.lastIndexOf("\n", found.index) + 1;
    errors.lastIndex = text.indexOf("\n", found.index) + 1 || text.length;
    const line = text.slice(start, errors.lastIndex);
    const clean = change(line);
    if (clean !== line) [changed, from] = [changed + text.slice(from, start) + clean, errors.lastIndex];
  }
  return changed + text.slice(from);
}

/** What may be stored of a response. An error that quotes the call's credential is kept without it. */
export function storableResponse(
  { status, body, ...raw }: RawResponse,
  call: Pick<RawCall, "headers" | "path">,
): NonNullable<CallEnding["response"]> {
  const headers = safeHeaders(raw.headers);

  let text: string;
  try {
    text = Buffer.from(decodeContent(body, headers)).toString("latin1");
  } catch {
    text = Buffer.from(body).toString("latin1");
  }
  const scrub = (part: string): string => withoutCredentials(part, credentialsIn(call.headers, call.path));
  // What a model said stays as it is, though a dummy key may be an ordinary word of it.
  const isWhole = status >= 300 || (/^\s*\{/.test(text) && ERROR.test(text));
  const clean = isWhole ? scrub(text) : withErrorLines(text, scrub);
  const { "content-encoding": _encoding, ...plain } = headers;
  return clean === text ? { status, headers, body } : { status, headers: plain, body: Buffer.from(clean, "latin1") };
}
