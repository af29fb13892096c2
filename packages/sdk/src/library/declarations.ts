// The types of the published package. The build ships this file as it is, so it imports nothing.
// `tsc` holds the implementation to it, in lab.ts and same-types.ts.

export interface OpenOptions {
  /** The folder that holds the store. It is made if need be. */
  data?: string | undefined;
  /** Keeps the store in PostgreSQL, at postgres://… The data folder then holds only calls that are on their way there. */
  databaseUrl?: string | undefined;
}

/** Opens a store. With neither option it is the one that the `context-lab` command opens. No server is needed. */
export declare function open(options?: OpenOptions): Promise<Lab>;

/**
 * An open store. A conversation is named by its id, by the start of its id, or by `latest`: the top-level conversation that
 * was active last. Once a lab has handed out a `fetch` or imported, what was there before it and what other labs add do not count.
 */
export interface Lab {
  /** Works as `fetch` does, and records each call to a model. */
  readonly fetch: typeof globalThis.fetch;
  /** Records too, and answers every address with the fixture model. It never uses the network. */
  readonly fixtureFetch: typeof globalThis.fetch;
  /** Says where a text entered a conversation, which requests held it, and where it dropped out. */
  trace(conversation: string, text: string, options?: TraceOptions): Promise<Trace>;
  /** Checks assertions and lists findings. A check that fails resolves too, with `ok: false`. */
  check(conversations: OneOrMore<string>, options?: CheckOptions): Promise<CheckResult>;
  /** What a conversation once had and a later request lacked, the most telling first. */
  losses(conversation: string): Promise<Loss[]>;
  /** The store's top-level conversations, the last active first. */
  list(): Promise<Conversation[]>;
  /** Imports files or folders, as the `import` command does. */
  import(paths: OneOrMore<string>): Promise<ImportResult>;
  /** Puts the recorded calls into the store, and closes it. A second call does nothing. */
  close(): Promise<void>;
}

export interface Conversation {
  id: string;
  title: string;
  turns: number;
  /** The time of the latest event in it or below it, in ISO 8601. */
  activeAt: string;
  /** The ids of its sub-agents and side jobs, to any depth. */
  children: string[];
}

export interface ImportResult {
  conversations: { id: string; title: string; turns: number }[];
  warnings: string[];
}

export interface TraceOptions {
  /** The request that `reason` is about, by its id or its number from 1. The default is the last. */
  request?: string | number | undefined;
}

export type Verdict = "not-yet" | "sent" | "left-out" | "altered" | "suspect" | "unknown";

export interface Trace {
  /** A loose match reads past markup, line numbers, quotes and escapes. */
  match: "exact" | "loose" | "none";
  /** The events that hold the text. */
  events: number[];
  /** One verdict for each round, in order. */
  requests: { id: string; verdict: Verdict }[];
  /** The id of the first request that lacks the text after one that had it. */
  droppedAt: string | null;
  /** When the request has the words only elsewhere: the event that it lost, and the first request without that event. */
  lost: { event: number; request: string | null } | null;
  /** The whole account, in a few sentences. */
  reason: string;
  /** The replay that puts the text back, as the console offers it. */
  remedy: { request: string; selection: object; label: string } | null;
  /** With no match, the sentences that come nearest. */
  near: { text: string; event: number }[];
  /** Each sub-agent or side call that had the text, with the ids of its requests that did. */
  elsewhere: { conversation: string; title: string; requests: string[] }[];
}

export interface Loss {
  kind: "prompt" | "rule" | "file" | "value";
  /** A sentence, a rule, a file's path or a value. */
  text: string;
  /** The event that held it, and that event's turn. */
  event: number;
  turn: number;
  /** The id of the first request without it. */
  request: string;
  /** How it mattered later, if it did. */
  later: string | null;
}

export type Severity = "error" | "warning" | "info";

export type FindingKind =
  | "orphan-result"
  | "unanswered-call"
  | "mangled-content"
  | "duplicate-history"
  | "server-truncation"
  | "stale-file"
  | "instructions-lost"
  | "history-reordered"
  | "cache-break"
  | "uncached"
  | "truncated-content"
  | "reasoning-lost"
  | "tools-lost"
  | "media-lost"
  | "unfilled-template"
  | "repeated-call"
  | "user-changed"
  | "reply-cut"
  | "reply-refused"
  | "compaction"
  | "dropped-turn";

export interface Finding {
  kind: FindingKind;
  /** Why the cache broke, for a `cache-break`. */
  cause?: string | undefined;
  severity: Severity;
  /** The id of the request that shows it. */
  request: string;
  message: string;
  /** A quotation or the figures that show it. */
  evidence: string;
  remedy: string;
  events: number[];
  /** The console's path to it. */
  link: string;
  /** Equal for findings that repeat one another. */
  group: string;
}

export type OneOrMore<T> = T | readonly T[];

export interface CheckOptions {
  /** Fails unless some round holds the text, and every later round does. */
  expect?: OneOrMore<string> | undefined;
  /** The path of a rule file, each rule of which is expected. */
  expectFile?: OneOrMore<string> | undefined;
  /** Fails if any request holds the text, those of sub-agents and side jobs included. */
  never?: OneOrMore<string> | undefined;
  /** The most tokens that a request may have. */
  maxTokens?: OneOrMore<number> | undefined;
  /** The most that the conversation may cost, in US dollars. */
  maxCost?: OneOrMore<number> | undefined;
  /** Kinds of finding to leave out. */
  ignore?: OneOrMore<FindingKind> | undefined;
  /** The mildest finding that fails. The default is `error`. */
  failOn?: Severity | undefined;
}

export interface Assertion {
  kind: "expect" | "expect-file" | "never" | "max-tokens" | "max-cost";
  /** What was asked, in a few words. */
  name: string;
  ok: boolean;
  /** What the data cannot show is `unknown`, and fails. */
  verdict: "passed" | "failed" | "unknown";
  message: string;
  /** Null where the store has no conversation. */
  conversation: string | null;
  /** The id of the request that shows the verdict, if one does. */
  request: string | null;
  /** The console's path to it. */
  link: string;
}

export interface CheckResult {
  /** Every assertion has passed, and every finding is milder than `failOn`. */
  ok: boolean;
  /** A line for each failure, to be a test's message. Empty when the check is `ok`. */
  message: string;
  assertions: Assertion[];
  /** The findings, but for those of an ignored kind, which `ignored` counts. */
  items: Finding[];
  ignored: number;
  failOn: Severity;
  /** Those that were checked, each with the number of its losses and the most telling of them. */
  conversations: { id: string; title: string; lost: number; losses: Pick<Loss, "kind" | "text" | "request">[] }[];
}
