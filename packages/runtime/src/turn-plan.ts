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
  type Selection,
  type TurnInput,
  textParts,
  toBytes,
  UserError,
} from "@context-lab/core";
import { checkPins } from "@context-lab/inspect";
import { Disk, Workspace } from "@context-lab/workspace";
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
  /** The prompt and its uploads, not yet stored. */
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

export async function planTurn(runtime: Runtime, id: string, input: TurnInput): Promise<TurnPlan> {
  const { store, meter, clock, host } = runtime;
  const conversation = await store.getConversation(id);
  refuseCaptured(conversation);
  const { text, selection = {}, attachments = [] } = input;
  checkPins(selection, conversation);
  const previous = await store.latestProvenance(id);
  const agent = await readAgent(
    runtime,
    await findAgentFile(runtime, input.agent ?? previous?.state.agent?.file?.name ?? DEFAULT_AGENT),
  );
  const model = findModel(runtime, input.model ?? agent.model);
  const format = input.format ?? defaultFormatOf(model.name);
  const ledger = await Ledger.load(store, id);

  const objects = new StoredObjects(store, id);
  const workspace = new Workspace(new Disk(newScratch(host.scratchFolder)), objects);
  const uploads = await workspace.attach(attachments.map(uploadOf));
  const bodies: EventBody[] = [
    { type: "user.message", parts: textParts(text), agent: { name: agent.file.name, version: agent.file.version } },
    ...uploads.map((upload): EventBody => ({ type: "file.published", step: null, ...upload })),
  ];
  const [turn, after, startedAt] = [conversation.turns + 1, conversation.events, clock.now()];
  const opening = bodies.map(
    (body, index): Event => ({ ...body, seq: after + 1 + index, turn, at: startedAt.toISOString() }),
  );
  ledger.record(opening);
  return {
    ...{
      conversation: id,
      turn,
      opening,
      after,
      startedAt,
      selection,
      format,
      agent,
      model,
      ledger,
      objects,
      workspace,
    },
    layout: { ...DEFAULT_LAYOUT, ...input.layout },
    cached: previous?.derivation.cache?.points ?? [],
    tally: meter.tally(id),
  };
}
