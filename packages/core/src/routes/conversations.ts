import { z } from "zod";
import { ApiEvent, SignalInput, TurnInput, TurnResult } from "../api-shapes.ts";
import { Conversation, Title } from "../conversation.ts";
import { Preview } from "../manifest.ts";
import { Outline } from "../outline.ts";
import { Summary } from "../recall/summary.ts";
import { TurnEntry } from "../turns.ts";
import { flag, page, paging, type RouteSpec } from "./spec.ts";

const skipped = z.coerce.number().int().min(0).optional();

export const CONVERSATION_ROUTES = {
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
  listEvents: {
    method: "get",
    path: "/api/conversations/:id/events",
    summary: "The history, oldest first",
    query: z.object(paging),
    reply: page(ApiEvent),
  },
  fork: {
    method: "post",
    path: "/api/conversations/:id/fork",
    summary: "Starts a conversation with a copy of this one up to the end of a turn",
    body: z.strictObject({ turn: z.int().min(0) }),
    reply: Conversation,
  },
} as const satisfies Record<string, RouteSpec>;
