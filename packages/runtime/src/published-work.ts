import { mkdir, rm } from "node:fs/promises";
import { basename } from "node:path/posix";
import {
  type CommitDiff,
  excerpt,
  latestSources,
  type Project,
  type PublishedFile,
  type Source,
  sidNumber,
  UserError,
} from "@context-lab/core";
import {
  commitDiff,
  parseFileRef,
  projectsOf,
  publishedFiles,
  readObject,
  zipRepository,
} from "@context-lab/workspace";
import type { Runtime } from "./runtime.ts";
import { newScratch } from "./scratch.ts";
import { StoredObjects } from "./stored-objects.ts";

export async function listSources({ store }: Runtime, id: string): Promise<Source[]> {
  return latestSources(await store.eventsOfTypes(id, ["source.added"])).sort(
    (a, b) => sidNumber(a.sid) - sidNumber(b.sid),
  );
}

export async function listFiles(
  { store }: Runtime,
  id: string,
  ref: string,
  upTo = Number.POSITIVE_INFINITY,
): Promise<PublishedFile[]> {
  const { turn, path } = parseFileRef(ref);
  const known = (await store.eventsOfTypes(id, ["file.published"])).filter(
    (event) => event.turn <= turn && event.seq <= upTo,
  );
  return publishedFiles(known, new StoredObjects(store, id), path);
}

export async function readContent({ store }: Runtime, id: string, oid: string): Promise<Uint8Array> {
  return (await readObject(new StoredObjects(store, id), oid)).bytes;
}

export async function listProjects({ store }: Runtime, id: string): Promise<Project[]> {
  return projectsOf(await store.eventsOfTypes(id, ["file.published"]));
}

export function readCommit({ store }: Runtime, id: string, oid: string): Promise<CommitDiff> {
  return commitDiff(new StoredObjects(store, id), oid);
}

export async function downloadRepository(
  runtime: Runtime,
  id: string,
  path: string,
): Promise<{ name: string; zip: Uint8Array }> {
  const projects = await listProjects(runtime, id);
  const head = projects.find((project) => project.path === path)?.commits.at(-1);
  if (!head) {
    const known = projects.map((project) => project.path).join(", ") || "none";
    throw new UserError(
      "not-found",
      `This conversation has published no project at ${excerpt(path, 120)}. It has ${known}.`,
    );
  }
  const [name, scratch] = [basename(path), newScratch(runtime.host.scratchFolder)];
  await mkdir(scratch, { recursive: true });
  try {
    return { name, zip: await zipRepository(new StoredObjects(runtime.store, id), head.oid, name, scratch) };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
