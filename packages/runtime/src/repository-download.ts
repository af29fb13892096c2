import { mkdir, rm } from "node:fs/promises";
import { basename } from "node:path/posix";
import { excerpt, UserError } from "@context-lab/core";
import { listProjects, objectsOf } from "@context-lab/inspect";
import { zipRepository } from "@context-lab/workspace";
import type { Runtime } from "./runtime.ts";
import { newScratch } from "./scratch.ts";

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
    return { name, zip: await zipRepository(objectsOf(runtime.store, id), head.oid, name, scratch) };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
