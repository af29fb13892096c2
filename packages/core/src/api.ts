import { z } from "zod";
import {
  AgentFile,
  ApiEvent,
  CommitDiff,
  FoundLog,
  ImportProgress,
  ImportResult,
  LabInfo,
  LabResult,
  Project,
  PublishedFile,
  ReplayInput,
  ReplayResult,
  SignalInput,
  TurnInput,
  TurnResult,
  WorkerInfo,
} from "./api-shapes.ts";
import { Bookmark, BookmarkInput } from "./bookmark.ts";
import { Conversation, Title } from "./conversation.ts";
import { BisectInput, BisectResult, CacheRow, Finding, PriceFile, SoughtText, Trace, Visibility } from "./diagnosis.ts";
import { UpstreamInfo } from "./exchange.ts";
import { Experiment, ExperimentCase, OpenedCase, SpecFile } from "./experiment.ts";
import { ExportInput, RedactionInput, RedactionReview } from "./export.ts";
import { LIMITS } from "./limits.ts";
import { Manifest, Preview, RequestSummary } from "./manifest.ts";
import { Outline } from "./outline.ts";
import type { Page } from "./pages.ts";
import { Source } from "./present/sources-pool.ts";
import { Summary } from "./recall/summary.ts";
import { TurnEntry } from "./turns.ts";

const page = <T>(item: z.ZodType<T>): z.ZodType<Page<T>> =>
  z.object({ items: z.array(item), next: z.string().nullable() });
const flag = z.enum(["true", "false"]).optional();
const skipped = z.coerce.number().int().min(0).optional();
const paging = {
  limit: z.coerce.number().int().min(1).max(LIMITS.pageItems).default(LIMITS.pageItems),
  after: z
    .string()
    .regex(/^\d{1,15}$/, "must be the `next` of the previous page")
    .optional(),
};

export interface RouteSpec {
  method: "get" | "post" | "put" | "patch" | "delete";
  path: string;
  summary: string;
  query?: z.ZodObject;
  /** A schema for JSON, or a media type for raw bytes. */
  body?: z.ZodType | string;
  reply: z.ZodType | string;
}

/** Every route. The server's handlers, its OpenAPI document and the console's client are all typed from this. */
export const ROUTES = {
  health: {
    method: "get",
    path: "/api/health",
    summary: "Says that the server is up",
    reply: z.object({ ok: z.boolean(), version: z.string() }),
  },
  changes: {
    method: "get",
    path: "/api/changes",
    summary:
      "Streams a `change` event, with a JSON list of conversation ids, whenever any process writes, and an `arriving` event with the text so far of each streaming reply",
    reply: "text/event-stream",
  },
  listConversations: {
    method: "get",
    path: "/api/conversations",
    summary: "Lists conversations, oldest first",
    query: z.object(paging),
    reply: page(Conversation),
  },
  createConversation: {
    method: "post",
    path: "/api/conversations",
    summary: "Starts an empty conversation",
    body: z.strictObject({ title: Title.optional() }),
    reply: Conversation,
  },
  getConversation: { method: "get", path: "/api/conversations/:id", summary: "One conversation", reply: Conversation },
  renameConversation: {
    method: "patch",
    path: "/api/conversations/:id",
    summary: "Changes a title",
    body: z.strictObject({ title: Title }),
    reply: Conversation,
  },
  deleteConversation: {
    method: "delete",
    path: "/api/conversations/:id",
    summary: "Deletes a conversation, and frees content that nothing else uses",
    reply: z.object({ ok: z.boolean() }),
  },
  listTurns: {
    method: "get",
    path: "/api/conversations/:id/turns",
    summary: "The turn index",
    query: z.object(paging),
    reply: page(TurnEntry),
  },
  getOutline: {
    method: "get",
    path: "/api/conversations/:id/outline",
    summary: "Every turn and request as a short row, less the first so many of each",
    query: z.object({ turns: skipped, requests: skipped }),
    reply: Outline,
  },
  sendTurn: {
    method: "post",
    path: "/api/conversations/:id/turns",
    summary: "Runs a turn. With wait=false, answers 202 and {turn} at once",
    query: z.object({ wait: flag }),
    body: TurnInput,
    reply: z.union([TurnResult, TurnResult.pick({ turn: true })]),
  },
  previewTurn: {
    method: "post",
    path: "/api/conversations/:id/preview",
    summary: "Builds the first request of a turn, and saves nothing",
    body: TurnInput,
    reply: Preview,
  },
  sendSignal: {
    method: "post",
    path: "/api/conversations/:id/signals",
    summary: "Sends a signal to the running turn, or else to the next. A steer without text stops the turn",
    body: SignalInput,
    reply: z.object({ seq: z.int(), ref: z.string() }),
  },
  listSummaries: {
    method: "get",
    path: "/api/conversations/:id/summaries",
    summary: "The summaries that its requests have held, each with the turns that it covers",
    query: z.object(paging),
    reply: page(Summary),
  },
  listSources: {
    method: "get",
    path: "/api/conversations/:id/sources",
    summary: "Every source that has a SID",
    query: z.object(paging),
    reply: page(Source),
  },
  listFiles: {
    method: "get",
    path: "/api/conversations/:id/files",
    summary: "The files that a conv:fi: ref names, as published up to event `upTo`",
    query: z.object({ ...paging, ref: z.string(), upTo: z.coerce.number().int().optional() }),
    reply: page(PublishedFile),
  },
  getContent: {
    method: "get",
    path: "/api/conversations/:id/content",
    summary: "The bytes of a file or a web source, by the `oid` that a manifest or a list gives",
    query: z.object({ oid: z.string() }),
    reply: "application/octet-stream",
  },
  listProjects: {
    method: "get",
    path: "/api/conversations/:id/projects",
    summary: "Projects and snapshots, with their commits",
    query: z.object(paging),
    reply: page(Project),
  },
  getCommit: {
    method: "get",
    path: "/api/conversations/:id/commit",
    summary: "What one commit changed",
    query: z.object({ oid: z.string() }),
    reply: CommitDiff,
  },
  getRepository: {
    method: "get",
    path: "/api/conversations/:id/repository",
    summary: "A project or snapshot as a zipped git repository",
    query: z.object({ path: z.string() }),
    reply: "application/zip",
  },
  listEvents: {
    method: "get",
    path: "/api/conversations/:id/events",
    summary: "The history, oldest first",
    query: z.object(paging),
    reply: page(ApiEvent),
  },
  trace: {
    method: "get",
    path: "/api/conversations/:id/trace",
    summary: "Follows a text through every round. The sentence and the remedy are about `request`, or the last round",
    query: z.object({ q: SoughtText, request: z.string().optional() }),
    reply: Trace,
  },
  listVisibility: {
    method: "get",
    path: "/api/conversations/:id/visibility",
    summary: "What each round held of each turn",
    query: z.object(paging),
    reply: page(Visibility),
  },
  listFindings: {
    method: "get",
    path: "/api/conversations/:id/findings",
    summary: "Faults in what the model was sent, in the order of the requests",
    query: z.object(paging),
    reply: page(Finding),
  },
  listCache: {
    method: "get",
    path: "/api/conversations/:id/cache",
    summary: "For each exact round: what was eligible, what was reported, its cost, and any break",
    query: z.object(paging),
    reply: page(CacheRow),
  },
  fork: {
    method: "post",
    path: "/api/conversations/:id/fork",
    summary: "Starts a conversation with a copy of this one up to the end of a turn",
    body: z.strictObject({ turn: z.int().min(0) }),
    reply: Conversation,
  },
  listRequests: {
    method: "get",
    path: "/api/conversations/:id/requests",
    summary: "Lists requests, oldest first",
    query: z.object({ ...paging, replays: flag }),
    reply: page(RequestSummary),
  },
  getRequest: { method: "get", path: "/api/requests/:id", summary: "The manifest", reply: Manifest },
  getBody: { method: "get", path: "/api/requests/:id/body", summary: "The exact bytes", reply: "application/json" },
  getContext: {
    method: "get",
    path: "/api/requests/:id/context",
    summary: "The body as the model saw it: decompressed, and with the context that the provider held written out",
    reply: "application/json",
  },
  getCurl: {
    method: "get",
    path: "/api/requests/:id/curl",
    summary: "A shell command that sends what a replay would, with the key left to a variable",
    reply: z.object({ command: z.string() }),
  },
  getResponse: {
    method: "get",
    path: "/api/requests/:id/response",
    summary: "The reply as it was received. With decoded=true, decompressed",
    query: z.object({ decoded: flag }),
    reply: "application/json",
  },
  replay: {
    method: "post",
    path: "/api/requests/:id/replay",
    summary: "Sends a request again: as it was, with another selection, or with an edited body",
    body: ReplayInput,
    reply: ReplayResult,
  },
  previewReplay: {
    method: "post",
    path: "/api/requests/:id/preview",
    summary: "Builds the request that a replay would send, and saves nothing",
    body: ReplayInput,
    reply: Preview,
  },
  bisect: {
    method: "post",
    path: "/api/requests/:id/bisect",
    summary: "Finds by replays a smallest set of earlier turns whose answer holds a text. Hanging up cancels it",
    body: BisectInput,
    reply: BisectResult,
  },
  listBookmarks: {
    method: "get",
    path: "/api/conversations/:id/bookmarks",
    summary: "Its bookmarks, in the order of their requests",
    query: z.object(paging),
    reply: page(Bookmark),
  },
  saveBookmark: {
    method: "put",
    path: "/api/requests/:id/bookmark",
    summary: "Bookmarks a request, or changes its note",
    body: BookmarkInput,
    reply: Bookmark,
  },
  deleteBookmark: {
    method: "delete",
    path: "/api/requests/:id/bookmark",
    summary: "Removes a request's bookmark",
    reply: z.object({ ok: z.boolean() }),
  },
  reviewExport: {
    method: "post",
    path: "/api/conversations/:id/redactions",
    summary: "What an export would redact",
    body: RedactionInput,
    reply: RedactionReview,
  },
  exportConversation: {
    method: "post",
    path: "/api/conversations/:id/export",
    summary: "The conversation and its sub-agents in one file, redacted",
    body: ExportInput,
    reply: "application/octet-stream",
  },
  getPrices: { method: "get", path: "/api/prices", summary: "The price table", reply: PriceFile },
  savePrices: {
    method: "put",
    path: "/api/prices",
    summary: "Checks a price table and saves it. An empty one brings back the built-in table",
    body: PriceFile,
    reply: PriceFile,
  },
  importFile: {
    method: "post",
    path: "/api/import",
    summary: "Imports the file that is the body",
    query: z.object({ name: z.string().default("upload") }),
    body: "application/octet-stream",
    reply: ImportResult,
  },
  listImports: {
    method: "get",
    path: "/api/imports",
    summary: "The imports that this server is working on. Hanging up on one cancels it",
    query: z.object(paging),
    reply: page(ImportProgress),
  },
  listLogs: {
    method: "get",
    path: "/api/logs",
    summary: "The files in Claude Code's and Codex's own folders, the newest first. None is opened",
    query: z.object(paging),
    reply: page(FoundLog),
  },
  importLog: {
    method: "post",
    path: "/api/logs/import",
    summary: "Imports one of those files, with its sub-agents",
    body: FoundLog.pick({ path: true }).strict(),
    reply: ImportResult,
  },
  listWorkers: {
    method: "get",
    path: "/api/workers",
    summary: "The workers that are up. Where `queued` is false, this server runs turns itself",
    reply: z.object({ items: z.array(WorkerInfo), next: z.null(), queued: z.boolean() }),
  },
  listUpstreams: {
    method: "get",
    path: "/api/upstreams",
    summary: "The providers that the proxy and the lab can reach",
    query: z.object(paging),
    reply: page(UpstreamInfo),
  },
  addUpstream: {
    method: "post",
    path: "/api/upstreams",
    summary: "Gives an address a name of its own until the server stops",
    body: z.strictObject({ url: z.string() }),
    reply: UpstreamInfo,
  },
  listAgents: {
    method: "get",
    path: "/api/agents",
    summary: "The latest version of each agent",
    query: z.object(paging),
    reply: page(AgentFile),
  },
  getAgent: {
    method: "get",
    path: "/api/agents/:id",
    summary: "The agent of that name: its latest version, or the one named",
    query: z.object({ version: z.string().optional() }),
    reply: AgentFile,
  },
  saveAgent: {
    method: "put",
    path: "/api/agents/:id",
    summary: "Checks an agent file and saves it as the latest version",
    body: AgentFile.pick({ yaml: true }).strict(),
    reply: AgentFile,
  },
  listSpecs: {
    method: "get",
    path: "/api/specs",
    summary: "The ready experiment specs",
    query: z.object(paging),
    reply: page(SpecFile),
  },
  listExperiments: {
    method: "get",
    path: "/api/experiments",
    summary: "Lists experiments, oldest first",
    query: z.object(paging),
    reply: page(Experiment),
  },
  startExperiment: {
    method: "post",
    path: "/api/experiments",
    summary: "Checks a spec and starts it. A path in it is from the folder in which the server runs",
    body: SpecFile.pick({ yaml: true }).strict(),
    reply: Experiment,
  },
  getExperiment: {
    method: "get",
    path: "/api/experiments/:id",
    summary: "Its progress, and then its result",
    reply: Experiment,
  },
  deleteExperiment: {
    method: "delete",
    path: "/api/experiments/:id",
    summary: "Deletes an experiment with its data and its calls",
    reply: z.object({ ok: z.boolean() }),
  },
  cancelExperiment: {
    method: "post",
    path: "/api/experiments/:id/cancel",
    summary: "Stops it, and keeps the cases that are done",
    reply: Experiment,
  },
  resumeExperiment: {
    method: "post",
    path: "/api/experiments/:id/resume",
    summary:
      "Goes on with the cases that are not done. maxCalls takes the place of its limit, and counts earlier calls",
    body: z.strictObject({ maxCalls: z.int().min(1).optional() }),
    reply: Experiment,
  },
  rerunExperiment: {
    method: "post",
    path: "/api/experiments/:id/rerun",
    summary: "Starts its spec again, on the data that is kept with it",
    reply: Experiment,
  },
  listCases: {
    method: "get",
    path: "/api/experiments/:id/cases",
    summary: "Its cases, of one selection, depth band or kind if those are given",
    query: z.object({
      ...paging,
      selection: z.string().optional(),
      depth: z.coerce.number().int().optional(),
      kind: z.string().optional(),
    }),
    reply: page(ExperimentCase),
  },
  openCase: {
    method: "post",
    path: "/api/experiments/:id/open",
    summary: "Makes a conversation that ends with one case's request",
    body: z.strictObject({ position: z.int().min(0) }),
    reply: OpenedCase,
  },
  getReport: {
    method: "get",
    path: "/api/experiments/:id/report",
    summary: "One of the files that --out writes",
    query: z.object({ name: z.string() }),
    reply: "application/octet-stream",
  },
  listLabs: {
    method: "get",
    path: "/api/labs",
    summary: "Lists the labs",
    query: z.object(paging),
    reply: page(LabInfo),
  },
  runLab: { method: "post", path: "/api/labs/:id/run", summary: "Runs the lab of that name", reply: LabResult },
} as const satisfies Record<string, RouteSpec>;

export type RouteName = keyof typeof ROUTES;
type Shape<N extends RouteName, K extends keyof RouteSpec> =
  (typeof ROUTES)[N] extends Record<K, infer S> ? (S extends z.ZodType ? z.output<S> : Uint8Array) : undefined;
export type RouteQuery<N extends RouteName> = Shape<N, "query">;
export type RouteBody<N extends RouteName> = Shape<N, "body">;
export type RouteReply<N extends RouteName> = Shape<N, "reply">;
