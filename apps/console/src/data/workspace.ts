import type { AgentFile, CommitDiff, Manifest, Project, PublishedFile, Source } from "@context-lab/core";
import { allPages } from "@context-lab/core";
import { keepPreviousData, skipToken, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";

export const AGENTS_KEY = ["agents"];

/** A conversation, and how many events it has. What is read under it is read again as it grows. */
interface Growing {
  id: string;
  events: number;
}

export function useManifest(id: string | undefined): Manifest | undefined {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["manifest", id],
    queryFn: id ? () => source.call("getRequest", { id }) : skipToken,
    structuralSharing: false,
  }).data;
}

export function useSources({ id, events }: Growing): Source[] | undefined {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["sources", id, events],
    queryFn: () => allPages((after) => source.call("listSources", { id, query: { after } })),
    placeholderData: keepPreviousData,
  }).data;
}

export function useProjects({ id, events }: Growing): UseQueryResult<Project[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["projects", id, events],
    queryFn: () => allPages((after) => source.call("listProjects", { id, query: { after } })),
    placeholderData: keepPreviousData,
  });
}

export function useCommit(id: string, oid: string): UseQueryResult<CommitDiff> {
  const { source } = usePlatform();
  return useQuery({ queryKey: ["commit", id, oid], queryFn: () => source.call("getCommit", { id, query: { oid } }) });
}

export function usePublishedFiles(id: string, ref: string, upTo: number): UseQueryResult<PublishedFile[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["files", id, ref, upTo],
    queryFn: () => allPages((after) => source.call("listFiles", { id, query: { ref, upTo, after } })),
    placeholderData: keepPreviousData,
  });
}

export function useContent(id: string, oid: string): UseQueryResult<Uint8Array> {
  const { source } = usePlatform();
  return useQuery({ queryKey: ["content", id, oid], queryFn: () => source.call("getContent", { id, query: { oid } }) });
}

export function useAgents(): UseQueryResult<AgentFile[]> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: AGENTS_KEY,
    queryFn: () => allPages((after) => source.call("listAgents", { query: { after } })),
    staleTime: 0,
  });
}

export function useAgent(name: string, version: string | undefined): UseQueryResult<AgentFile> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: [...AGENTS_KEY, name, version],
    queryFn: () => source.call("getAgent", { id: name, query: { version } }),
  });
}
