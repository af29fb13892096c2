import { type Block, type Derivation, type ManifestBlock, textOf } from "@context-lab/core";
import type { RequestReading } from "../conversation/inspector.ts";
import type { LoadedEvents } from "../conversation/loaded-events.ts";
import { addStack, groupIndexOf, type Stack, stackOf } from "./groups.ts";
import { accountedBlocks, loadOrigins, originOf, withOrigins } from "./origins.ts";
import { sizedPieces } from "./pieces.ts";

const FRONT = groupIndexOf("tools");
const MESSAGES = groupIndexOf("reply");

/** The group of a block that is never split, where its kind is enough to tell. */
function plainGroupOf({ kind, source }: ManifestBlock): number | undefined {
  if (source && source !== "agent") return undefined;
  if (kind === "tool-definition") return FRONT;
  return kind === "tool-call" || kind === "reasoning" ? MESSAGES : undefined;
}

/** Blocks with one key are the same block in several requests. A block that is in no event is told by its size alone. */
function keyOf({ kind, part, source, events, piece, tokens }: ManifestBlock): string {
  return `${events} ${tokens} ${piece} ${kind} ${source} ${part === "front"}`;
}

/** The block as its event has it. Null where only the body can tell what it says. */
export function blockInEvents({ kind, source, events, piece }: ManifestBlock, { at }: LoadedEvents): Block | null {
  if (kind !== "system" && kind !== "user" && kind !== "model" && kind !== "tool-result") return null;
  // The lab's own additions are never split, so their words do not matter.
  if (source)
    return source === "agent" || source === "request" || source === "edit" ? null : { kind: "user", text: "" };
  const [first, second, ...others] = events.map(at);
  const form = second ?? first;
  if (!form || !("parts" in form) || others.length > 0 || (second && second.type !== "message.revised")) return null;
  if (kind === "tool-result") {
    const isText = form.parts.every(({ type }) => type !== "opaque");
    return isText ? { kind, id: "", ok: true, text: textOf(form.parts), images: [] } : null;
  }
  if (kind === "model") return { kind, text: "" };
  const part = form.parts.length === 1 ? form.parts[0] : form.parts[piece ?? -1];
  return part?.type === "text" ? { kind, text: part.text } : null;
}

/** Sums saved requests by group. Each distinct block is split once, and a body is read only for a block that no event tells. */
export class SavedStacks {
  private readonly known = new Map<string, Stack>();
  private readonly events: LoadedEvents;

  constructor(events: LoadedEvents) {
    this.events = events;
  }

  async stackOf(reader: RequestReading, id: string, { blocks }: Derivation): Promise<Stack> {
    const sum = stackOf([]);
    const fresh: ManifestBlock[] = [];
    for (const traced of blocks) {
      const group = plainGroupOf(traced);
      const known = group === undefined ? this.known.get(keyOf(traced)) : undefined;
      if (group !== undefined) sum[group] = (sum[group] ?? 0) + traced.tokens;
      else if (known) addStack(sum, known);
      else fresh.push(traced);
    }
    await this.learn(reader, id, fresh);
    for (const traced of fresh) addStack(sum, this.known.get(keyOf(traced)) ?? []);
    return sum;
  }

  private async learn(reader: RequestReading, id: string, fresh: ManifestBlock[]): Promise<void> {
    const { events, known } = this;
    await events.load(fresh.flatMap((traced) => traced.events));
    await loadOrigins(fresh, events);
    const untold = new Set<string>();
    for (const traced of fresh) {
      const block = blockInEvents(traced, events);
      if (block) known.set(keyOf(traced), stackOf(sizedPieces(block, originOf(traced, events.at), traced.tokens)));
      else untold.add(keyOf(traced));
    }
    const saved = untold.size > 0 ? await reader.saved(id) : null;
    const seen = saved ? accountedBlocks(saved) : [];
    const wanted = seen.filter(
      ({ block, traced }) => untold.has(keyOf(traced)) || (block.kind === "tool-call" && traced.source),
    );
    for (const { block, traced, origin } of withOrigins(wanted, events.at))
      known.set(keyOf(traced), stackOf(sizedPieces(block, origin, traced.tokens)));
  }
}
