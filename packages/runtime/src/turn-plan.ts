import {
  type Attachment,
  type CachePoint,
  type Conversation,
  DEFAULT_LAYOUT,
  defaultFormatOf,
  type Event,
  type EventBody,
  type Format,
  type Layout,
  readObjects,
  type Selection,
  type TurnInput,
  textParts,
  toBytes,
  UserError,
} from "@context-lab/core";
import { checkPins, objectsOf } from "@context-lab/inspect";
import { Disk, type Publication, Workspace } from "@context-lab/workspace";
import { type Agent, DEFAULT_AGENT, findAgentFile, readAgent } from "./agent.ts";
import { Ledger } from "./ledger.ts";
import { type ChosenModel, findModel } from "./providers/models.ts";
import type { Runtime } from "./runtime.ts";
import { newScratch } from "./scratch.ts";
import { StoredObjects } from "./stored-objects.ts";
import type { Tally } from "./token-meter.ts";

/** What a turn starts with. Whoever makes one disposes of its workspace's disk. */
export interface TurnPlan {
  conversation: string;
  turn: number;
  /** The prompt and its uploads, unless they are stored already. */
  opening: Event[];
  /** The number of the event before them. */
  after: number;
  startedAt: Date;
  selection: Selection;
  format: Format;
  layout: Layout;
  agent: Agent;
  model: ChosenModel;
  /** What the conversation's last request left in the cache. */
  cached: CachePoint[];
  tally: Tally;
  ledger: Ledger;
  objects: StoredObjects;
  workspace: Workspace;
}

export function refuseCaptured({ origin }: Conversation): void {
  if (origin !== "capture") return;
  throw new UserError(
    "invalid-input",
    "A captured conversation holds only what its agent did, so nothing can be sent in it. Replay one of its requests, or fork it at a turn.",
  );
}

/** Node's decoder passes over what is not base64, which would store a damaged file without a word. */
function uploadOf({ name, text, base64 = "" }: Attachment, index: number): { name: string; bytes: Uint8Array } {
  if (text !== undefined) return { name, bytes: toBytes(text) };
  const bytes = Buffer.from(base64, "base64");
  if (bytes.toString("base64").replaceAll("=", "") === base64.replace(/[\s=]/g, "")) return { name, bytes };
  throw new UserError(
    "invalid-input",
    `attachments[${index}].base64 is not base64. Encode the file again, or give its text.`,
  );
}

/** How a turn is to be run. */
export type TurnOrder = Omit<TurnInput, "text" | "attachments">;
type Upload = ReturnType<typeof uploadOf>;

/** A plan for the turn that follows event `after`, with the uploads on its disk. */
async function basePlan(
  runtime: Runtime,
  id: string,
  order: TurnOrder,
  files: Upload[],
  agentVersion?: string,
): Promise<Omit<TurnPlan, "turn" | "opening" | "after"> & { uploads: Publication[] }> {
  const { store, meter, clock, host } = runtime;
  const previous = await store.latestProvenance(id);
  const agent = await readAgent(
    runtime,
    await findAgentFile(runtime, order.agent ?? previous?.state.agent?.file?.name ?? DEFAULT_AGENT, agentVersion),
  );
  const model = findModel(runtime, order.model ?? agent.model);
  const ledger = await Ledger.load(store, id);
  const objects = new StoredObjects(store, id);
  const workspace = new Workspace(new Disk(newScratch(host.scratchFolder)), objects);
  return {
    ...{ conversation: id, agent, model, ledger, objects, workspace },
    uploads: await workspace.attach(files),
    startedAt: clock.now(),
    selection: order.selection ?? {},
    format: order.format ?? defaultFormatOf(model.name),
    layout: { ...DEFAULT_LAYOUT, ...order.layout },
    cached: previous?.derivation.cache?.points ?? [],
    tally: meter.tally(id),
  };
}

export async function planTurn(runtime: Runtime, id: string, input: TurnInput): Promise<TurnPlan> {
  const conversation = await runtime.store.getConversation(id);
  refuseCaptured(conversation);
  checkPins(input.selection ?? {}, conversation);
  const { uploads, ...plan } = await basePlan(runtime, id, input, (input.attachments ?? []).map(uploadOf));
  const { name, version } = plan.agent.file;
  const bodies: EventBody[] = [
    { type: "user.message", parts: textParts(input.text), agent: { name, version } },
    ...uploads.map((upload): EventBody => ({ type: "file.published", step: null, ...upload })),
  ];
  const [turn, after] = [conversation.turns + 1, conversation.events];
  const opening = bodies.map(
    (body, index): Event => ({ ...body, seq: after + 1 + index, turn, at: plan.startedAt.toISOString() }),
  );
  plan.ledger.record(opening);
  return { ...plan, turn, opening, after };
}

/** The plan for a turn whose prompt and uploads another process has stored. All that it needs comes from the store. */
export async function planStoredTurn(runtime: Runtime, id: string, order: TurnOrder): Promise<TurnPlan> {
  const { store } = runtime;
  const { turns: turn, events: after } = await store.getConversation(id);
  const [prompt] = await store.eventsOfTypes(id, ["user.message"], turn);
  const uploads = await store.eventsOfTypes(id, ["file.published"], turn);
  const object = await readObjects(
    objectsOf(store, id),
    uploads.map(({ oid }) => oid),
  );
  const files = uploads.map(({ path, oid }) => ({ name: path.slice(path.indexOf("/") + 1), bytes: object(oid).bytes }));
  const { uploads: _again, ...plan } = await basePlan(
    runtime,
    id,
    { ...order, agent: prompt?.agent?.name },
    files,
    prompt?.agent?.version,
  );
  return { ...plan, turn, opening: [], after };
}
