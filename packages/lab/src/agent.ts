import { readFile } from "node:fs/promises";
import { type AgentFile, AgentName } from "@context-lab/api";
import { findModel } from "@context-lab/capture";
import { type AgentFront, excerpt, OutputLimit, parseInput, sha256, toBytes, UserError } from "@context-lab/core";
import { parseYaml } from "@context-lab/files";
import { z } from "zod";
import type { LabParts } from "./lab-parts.ts";
import { loadSkill, type Skill, SkillName } from "./skills.ts";
import { findTool } from "./tools/catalog.ts";
import type { Tool } from "./tools/tool.ts";

export const DEFAULT_AGENT = "default";
const MOST_ROUNDS = 200;

export interface Agent {
  file: AgentFile;
  instructions: string;
  tools: Tool[];
  skills: Skill[];
  roundLimit: number;
  outputLimit: number | undefined;
  model: string | undefined;
}

const AgentYaml = z.strictObject({
  instructions: z.string().refine((text) => text.isWellFormed(), "holds half of a surrogate pair"),
  tools: z.array(z.string()).nullish(),
  skills: z.array(SkillName).nullish(),
  roundLimit: z.int().min(1).max(MOST_ROUNDS).default(12),
  outputLimit: OutputLimit.optional(),
  model: z.string().optional(),
});

/** A version is named by its content, however an editor saved it. */
function agentFile(name: string, text: string): AgentFile {
  const yaml = text
    .replace(/^\ufeff/, "")
    .replace(/\r\n?/g, "\n")
    .toWellFormed();
  return { name, version: sha256(toBytes(yaml)).slice(0, 12), yaml };
}

export async function listAgents({ store, library }: LabParts): Promise<AgentFile[]> {
  const saved = library.withSaved ? await store.savedAgents() : [];
  if (saved.some(({ name }) => name === DEFAULT_AGENT)) return saved;
  return [agentFile(DEFAULT_AGENT, await readFile(library.defaultAgentFile, "utf8")), ...saved];
}

export async function findAgentFile(parts: LabParts, name: string, version?: string): Promise<AgentFile> {
  const all = await listAgents(parts);
  const latest = all.find((agent) => agent.name === name);
  // A deleted agent's versions can still be read.
  const found =
    version === undefined || version === latest?.version ? latest : await parts.store.findAgent(name, version);
  if (found) return found;
  if (!latest)
    throw new UserError(
      "not-found",
      `No agent is named ${excerpt(name, 60)}. There are: ${all.map((agent) => agent.name).join(", ")}.`,
    );
  throw new UserError(
    "not-found",
    `The agent ${name} has no version ${excerpt(version ?? "", 20)}. Its latest is ${latest.version}.`,
  );
}

export async function readAgent(parts: LabParts, file: AgentFile): Promise<Agent> {
  const what = `The agent ${file.name}`;
  const { instructions, tools: names, skills, roundLimit, outputLimit, model } = parseYaml(AgentYaml, file.yaml, what);
  const tools = (names ?? []).map((name) => {
    const tool = findTool(parts.tools, name);
    if (tool) return tool;
    const known = parts.tools.map(({ definition }) => definition.name).join(", ");
    throw new UserError(
      "invalid-input",
      `${what} names the tool ${excerpt(name, 60)}, which does not exist. The tools are: ${known}.`,
    );
  });
  const loaded = await Promise.all([...new Set(skills)].map((name) => loadSkill(parts.library.skillFolders, name)));
  return { file, instructions, tools: [...new Set(tools)], skills: loaded, roundLimit, outputLimit, model };
}

/** Saves a new version, unless it could not run. */
export async function saveAgent(parts: LabParts, name: string, yaml: string): Promise<AgentFile> {
  const file = agentFile(parseInput(AgentName, name, "The name"), yaml);
  findModel(parts, (await readAgent(parts, file)).model);
  await parts.store.saveAgent(file);
  return file;
}

/** Deleting an edited `default` brings the built-in one back. */
export async function deleteAgent(parts: LabParts, name: string): Promise<void> {
  await findAgentFile(parts, name);
  await parts.store.unlistAgent(name);
}

export function frontOf({ file, instructions, tools, skills, outputLimit }: Agent): AgentFront {
  return {
    instructions,
    tools: tools.map(({ definition }) => definition),
    skills: skills.map(({ name, description }) => ({ name, description })),
    ...(outputLimit && { outputLimit }),
    file: { name: file.name, version: file.version },
  };
}
