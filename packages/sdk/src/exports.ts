import { resolveConversation } from "@context-lab/analysis";
import type { ExportInput, ExportManyInput, ExportProgress, RedactionInput, RedactionReview } from "@context-lab/api";
import { toBytes } from "@context-lab/core";
import {
  type OnExportProgress,
  planExport,
  reviewOf,
  secretsOfAll,
  withSecrets,
  writeExport,
  writeZip,
} from "@context-lab/share";
import type { ContextLab } from "./open.ts";

const PROGRESS_MS = 100;
const PIECE_BYTES = 1024 * 1024;

export interface ExportOrder<Input = ExportInput> {
  id: string;
  input: Input;
}

export interface ExportWatch {
  cancel: AbortSignal;
  onProgress(progress: ExportProgress): void;
}

/** An export reports every event, which is more than a listener in another process should be sent. */
function paced(conversation: string, { cancel, onProgress }: ExportWatch): OnExportProgress {
  let told = { stage: "", at: 0 };
  return (stage, done, total) => {
    cancel.throwIfAborted();
    if (stage === told.stage && performance.now() - told.at < PROGRESS_MS) return;
    told = { stage, at: performance.now() };
    onProgress({ conversation, stage, done, total });
  };
}

export async function reviewExport(
  lab: ContextLab,
  { id, input }: ExportOrder<RedactionInput>,
  watch: ExportWatch,
): Promise<RedactionReview> {
  return reviewOf(await planExport(lab, id, input, paced(id, watch)));
}

type WritingWatch = ExportWatch & { write(piece: Uint8Array): Promise<void> };

export function streamExport(lab: ContextLab, order: ExportOrder, watch: WritingWatch): Promise<void> {
  return streamWithout([], lab, order, watch);
}

/** `secrets` go, beside those that the conversation shows itself. Each piece waits until `write` has taken the one before it. */
async function streamWithout(
  secrets: Parameters<typeof withSecrets>[1],
  lab: ContextLab,
  { id, input }: ExportOrder,
  watch: WritingWatch,
): Promise<void> {
  const onProgress = paced(id, watch);
  const plan = withSecrets(await planExport(lab, id, input, onProgress), secrets);
  for await (const text of writeExport(lab, plan, input, onProgress)) {
    const bytes = toBytes(text);
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) await watch.write(bytes.subarray(at, at + PIECE_BYTES));
  }
}

/** A title may hold the very text that is redacted, so the files are named by their ids. */
export async function streamExports(
  lab: ContextLab,
  { ids, ...input }: ExportManyInput,
  watch: WritingWatch,
): Promise<void> {
  const whole = new Set<string>();
  // A missing conversation is refused before the first byte, while the refusal can still be read.
  for (const id of ids) whole.add((await lab.store.getConversation(await resolveConversation(lab.store, id))).id);
  // Each is searched twice, since the plans of all would not fit in memory together.
  const secrets = await secretsOfAll(whole, (id) => planExport(lab, id, input, paced(id, watch)));
  const files = [...whole].map((id) => ({
    name: `${encodeURIComponent(id)}.${input.format}`,
    produce: (write: typeof watch.write) => streamWithout(secrets, lab, { id, input }, { ...watch, write }),
  }));
  await writeZip(files, watch.write);
}
