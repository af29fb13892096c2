import { z } from "zod";
import { Conversation, Title } from "./conversation.ts";
import { EventBody, EventStamp, TurnStatus } from "./events.ts";
import { LIMITS } from "./limits.ts";
import { Manifest, Preview, RequestSummary } from "./manifest.ts";
import { Format } from "./parts.ts";
import { Selection } from "./selection.ts";
import { byteSize, toBytes } from "./text.ts";
import { TurnEntry } from "./turns.ts";

export const Prompt = z
  .string()
  .refine((text) => text.trim() !== "", "the prompt is empty; type something to send")
  .refine(
    (text) => toBytes(text).length <= LIMITS.promptBytes,
    `a prompt may be at most ${byteSize(LIMITS.promptBytes)}`,
  );

export const TurnInput = z.strictObject({
  text: Prompt,
  selection: Selection.optional(),
  model: z.string().optional(),
  format: Format.optional(),
});
export type TurnInput = z.infer<typeof TurnInput>;

export const TurnResult = z.object({
  turn: z.int(),
  status: TurnStatus,
  /** Null when the turn ended without one; `error` then says why. */
  answer: z.string().nullable(),
  error: z.string().optional(),
  requests: z.array(z.string()),
});
export type TurnResult = z.infer<typeof TurnResult>;

export const ReplayInput = z
  .strictObject({ selection: Selection.optional(), body: z.string().optional(), model: z.string().optional() })
  .refine(({ selection, body }) => !selection || body === undefined, "give a selection or a body, not both");
export type ReplayInput = z.infer<typeof ReplayInput>;

export const ReplayResult = z.object({
  request: z.string(),
  /** Null when the model refused the request; `error` then says why. */
  answer: z.string().nullable(),
  error: z.string().optional(),
});
export type ReplayResult = z.infer<typeof ReplayResult>;

export const ImportResult = z.object({
  conversations: z.array(z.object({ id: z.string(), title: z.string(), turns: z.int() })),
  warnings: z.array(z.string()),
});
export type ImportResult = z.infer<typeof ImportResult>;

export const LabInfo = z.object({ name: z.string(), title: z.string(), summary: z.string(), steps: z.int() });
export type LabInfo = z.infer<typeof LabInfo>;

export const LabResult = z.object({
  ok: z.boolean(),
  conversations: z.array(z.string()),
  requests: z.array(z.object({ id: z.string(), sha256: z.string() })),
  failures: z.array(z.string()),
});
export type LabResult = z.infer<typeof LabResult>;

export const ApiEvent = z
  .intersection(EventBody, EventStamp.extend({ text: z.string().optional() }))
  .meta({ id: "Event" });
export const ErrorReply = z
  .object({ error: z.object({ code: z.string(), message: z.string() }) })
  .meta({ id: "Error" });

export interface Page<T> {
  items: T[];
  next: string | null;
}

const page = <T>(item: z.ZodType<T>): z.ZodType<Page<T>> =>
  z.object({ items: z.array(item), next: z.string().nullable() });
const flag = z.enum(["true", "false"]).optional();
const paging = {
  limit: z.coerce.number().int().min(1).max(LIMITS.pageItems).default(LIMITS.pageItems),
  after: z
    .string()
    .regex(/^\d{1,15}$/, "must be the `next` of the previous page")
    .optional(),
};

export interface RouteSpec {
  method: "get" | "post" | "patch" | "delete";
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
    summary: "Streams a `change` event, with a JSON list of conversation ids, whenever any process writes",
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
  listEvents: {
    method: "get",
    path: "/api/conversations/:id/events",
    summary: "The history, oldest first",
    query: z.object(paging),
    reply: page(ApiEvent),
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
  getResponse: {
    method: "get",
    path: "/api/requests/:id/response",
    summary: "The reply as it was received",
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
  importFile: {
    method: "post",
    path: "/api/import",
    summary: "Imports the file that is the body",
    query: z.object({ name: z.string().default("upload") }),
    body: "application/octet-stream",
    reply: ImportResult,
  },
  listLabs: { method: "get", path: "/api/labs", summary: "Lists the labs", reply: page(LabInfo) },
  runLab: { method: "post", path: "/api/labs/:id/run", summary: "Runs the lab of that name", reply: LabResult },
} as const satisfies Record<string, RouteSpec>;

export type RouteName = keyof typeof ROUTES;
type Shape<N extends RouteName, K extends keyof RouteSpec> =
  (typeof ROUTES)[N] extends Record<K, infer S> ? (S extends z.ZodType ? z.output<S> : Uint8Array) : undefined;
export type RouteQuery<N extends RouteName> = Shape<N, "query">;
export type RouteBody<N extends RouteName> = Shape<N, "body">;
export type RouteReply<N extends RouteName> = Shape<N, "reply">;
