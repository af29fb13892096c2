import { readFile } from "node:fs/promises";
import {
  type AgentFile,
  type AgentFront,
  AgentName,
  excerpt,
  parseInput,
  sha256,
  toBytes,
  UserError,
} from "@context-lab/core";
import { loadSkill, parseYaml, type Skill, SkillName } from "@context-lab/workspace";
import { z } from "zod";
import { findModel } from "./providers/models.ts";
import type { Runtime } from "./runtime.ts";
import { findTool } from "./tools/catalog.ts";
import type { Tool } from "./tools/tool.ts";

export const DEFAULT_AGENT = "default";
const MOST_ROUNDS = 200;

/** Where agents and skills come from. */
export interface Library {
  defaultAgentFile: string;
  priceFile: string;
  specFolder: string;
  /** The user's folder comes first, and the built-in one last. */
  skillFolders: string[];
  /** Whether the agents that the user has saved count. */
  withSaved: boolean;
}

export interface Agent {
  file: AgentFile;
  instructions: string;
  tools: Tool[];
  skills: Skill[];
  roundLimit: number;
  model: string | undefined;
}

const AgentYaml = z.strictObject({
  instructions: z.string().refine((text) => text.isWellFormed(), "holds half of a surrogate pair"),
  tools: z.array(z.string()).nullish(),
  skills: z.array(SkillName).nullish(),
  roundLimit: z.int().min(1).max(MOST_ROUNDS).default(12),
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

export async function listAgents({ store, library }: Runtime): Promise<AgentFile[]> {
  const saved = library.withSaved ? await store.savedAgents() : [];
  if (saved.some(({ name }) => name === DEFAULT_AGENT)) return saved;
  return [agentFile(DEFAULT_AGENT, await readFile(library.defaultAgentFile, "utf8")), ...saved];
}

export async function findAgentFile(runtime: Runtime, name: string, version?: string): Promise<AgentFile> {
  const all = await listAgents(runtime);
  const latest = all.find((agent) => agent.name === name);
  if (!latest)
    throw new UserError(
      "not-found",
      `No agent is named ${excerpt(name, 60)}. There are: ${all.map((agent) => agent.name).join(", ")}.`,
    );
  const found =
    version === undefined || version === latest.version ? latest : await runtime.store.findAgent(name, version);
  if (found) return found;
  throw new UserError(
    "not-found",
    `The agent ${name} has no version ${excerpt(version ?? "", 20)}. Its latest is ${latest.version}.`,
  );
}

export async function readAgent(runtime: Runtime, file: AgentFile): Promise<Agent> {
  const what = `The agent ${file.name}`;
  const { instructions, tools: names, skills, roundLimit, model } = parseYaml(AgentYaml, file.yaml, what);
  const tools = (names ?? []).map((name) => {
    const tool = findTool(runtime.tools, name);
    if (tool) return tool;
    const known = runtime.tools.map(({ definition }) => definition.name).join(", ");
    throw new UserError(
      "invalid-input",
      `${what} names the tool ${excerpt(name, 60)}, which does not exist. The tools are: ${known}.`,
    );
  });
  const loaded = await Promise.all([...new Set(skills)].map((name) => loadSkill(runtime.library.skillFolders, name)));
  return { file, instructions, tools: [...new Set(tools)], skills: loaded, roundLimit, model };
}

/** Saves a new version, unless it could not run. */
export async function saveAgent(runtime: Runtime, name: string, yaml: string): Promise<AgentFile> {
  const file = agentFile(parseInput(AgentName, name, "The name"), yaml);
  findModel(runtime, (await readAgent(runtime, file)).model);
  await runtime.store.saveAgent(file);
  return file;
}

export function frontOf({ file, instructions, tools, skills }: Agent): AgentFront {
  return {
    instructions,
    tools: tools.map(({ definition }) => definition),
    skills: skills.map(({ name, description }) => ({ name, description })),
    file: { name: file.name, version: file.version },
  };
}
