import { z } from "zod";
import { FoundLog, ImportProgress, ImportResult } from "../api-shapes.ts";
import { Bookmark, BookmarkInput } from "../bookmark.ts";
import { ExportInput, RedactionInput, RedactionReview } from "../export.ts";
import { page, paging, type RouteSpec } from "./spec.ts";

export const SHARING_ROUTES = {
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
} as const satisfies Record<string, RouteSpec>;
