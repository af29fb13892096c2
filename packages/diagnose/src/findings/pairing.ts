import { blockText, excerpt, roleOf } from "@context-lab/core";
import { eventOf, pathOf, type SeenBlock } from "../view.ts";
import type { Fault, Scene } from "./detector.ts";

function orphan({ view, events }: Scene, seen: SeenBlock): Fault {
  const result = events[(eventOf(seen) ?? 0) - 1];
  const call = result?.type === "tool.result" ? result.call : null;
  return {
    kind: "orphan-result",
    subject: result?.seq,
    events: [result?.seq, call].filter((seq) => typeof seq === "number"),
    message: `${pathOf(view, seen)} is a tool result with no call before it${call === null ? "" : `: its call, event ${call}, was left out`}.`,
    evidence: `“${excerpt(blockText(seen.block), 160)}”`,
    remedy: "Cut the history between steps, so that a call and its result stay or go together.",
  };
}

function unanswered({ view, events }: Scene, seen: SeenBlock, isLate: boolean): Fault {
  const call = events[(eventOf(seen) ?? 0) - 1];
  const result = events
    .slice(call?.seq, view.summary.upTo)
    .find((event) => event.type === "tool.result" && event.call === call?.seq);
  const why = isLate
    ? "another message stands before it"
    : result
      ? `event ${result.seq}, which answered it, was left out`
      : "none was ever recorded";
  return {
    kind: "unanswered-call",
    subject: call?.seq,
    events: call ? [call.seq] : [],
    message: `The call in turn ${call?.turn} (${pathOf(view, seen)}) has no result after it: ${why}. Providers refuse such a request.`,
    evidence: excerpt(blockText(seen.block), 160),
    remedy: "Give every call a result straight after it, an error if the tool was interrupted, or drop the call too.",
  };
}

/** Calls without results, and results without calls. */
export function pairing(scene: Scene): Fault[] {
  const { blocks, summary } = scene.view;
  const needsAdjacency = summary.format !== "openai-responses";
  const faults: Fault[] = [];
  const idOf = ({ block }: SeenBlock): string => ("id" in block ? block.id : "");
  const [open, overdue]: [SeenBlock[], SeenBlock[]] = [[], []];
  const take = (calls: SeenBlock[], result: SeenBlock): SeenBlock | undefined => {
    const at = calls.findIndex((call) => idOf(call) === idOf(result));
    return at < 0 ? undefined : calls.splice(at, 1)[0];
  };
  let mayBeHeld = false;
  for (const [at, seen] of blocks.entries()) {
    const { block, traced } = seen;
    mayBeHeld ||= traced.source === "unknown";
    if (block.kind === "tool-result") {
      const late = take(open, seen) ? null : take(overdue, seen);
      if (late) faults.push(unanswered(scene, late, true));
      else if (late === undefined && !mayBeHeld) faults.push(orphan(scene, seen));
      continue;
    }
    const before = blocks[at - 1]?.block;
    const continuesStep = roleOf(block) === "model" && before && roleOf(before) === "model";
    if (needsAdjacency && !continuesStep) overdue.push(...open.splice(0));
    if (block.kind === "tool-call") open.push(seen);
  }
  return [...faults, ...[...overdue, ...open].map((call) => unanswered(scene, call, false))];
}
