import { Source } from "@context-lab/core";
import { CommitDiff, Project, PublishedFile } from "@context-lab/files";
import { z } from "zod";
import { AgentFile } from "../shapes/conversations.ts";
import { listing, page, paging, type RouteSpec } from "./spec.ts";

export const WORKSPACE_ROUTES = {
  listSources: {
    method: "get",
    path: "/api/conversations/:id/sources",
    summary: "Every source that has a SID",
    ...listing(Source),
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
    ...listing(Project),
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
  listAgents: {
    method: "get",
    path: "/api/agents",
    summary: "The latest version of each agent",
    ...listing(AgentFile),
  },
  getAgent: {
    method: "get",
    path: "/api/agents/:id",
    summary: "The agent of that name: its latest version, or the one named",
    query: z.object({ version: z.string().optional() }),
    reply: AgentFile,
  },
  deleteAgent: {
    method: "delete",
    path: "/api/agents/:id",
    summary: "Deletes an agent. Turns keep the versions that they used",
    reply: z.object({ ok: z.boolean() }),
  },
  saveAgent: {
    method: "put",
    path: "/api/agents/:id",
    summary: "Checks an agent file and saves it as the latest version",
    body: AgentFile.pick({ yaml: true }).strict(),
    reply: AgentFile,
  },
} as const satisfies Record<string, RouteSpec>;
