import { type Block, blockText, figure, MARKERS, rangeLabel, toRanges, unlabelResult } from "@context-lab/core";
import { type ReactNode, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { Chip } from "../ui/chip.tsx";
import { FullText, Gist, hasMore } from "../ui/entry.tsx";
import type { BlockRow } from "./block-rows.ts";

export const BLOCK_LABELS: Record<Block["kind"], string> = {
  system: "system",
  "tool-definition": "tool",
  user: "user",
  model: "model",
  image: "image",
  reasoning: "reasoning",
  "tool-call": "tool call",
  "tool-result": "result",
  opaque: "opaque",
};

function imagesOf(block: Block): string[] {
  if (block.kind === "image") return [block.url];
  return block.kind === "tool-result" ? block.images : [];
}

export function eventsLabel(events: readonly number[]): string {
  return events.length > 0 ? `#${rangeLabel(toRanges(events))}` : "";
}

/** `added` marks a block that the request beside this one lacks. */
export function BlockEntry({ row, added }: { row: Extract<BlockRow, { kind: "block" }>; added: boolean }): ReactNode {
  const { address, go } = useScreen();
  const { block, traced, notes } = row;
  const [opened, setOpened] = useState(false);
  // A hidden result or a consumed signal is known by its first event, and a call by its own.
  const seq = traced.source ? undefined : traced.events.at(block.kind === "tool-call" ? -1 : 0);
  const lit = address.event !== null && traced.events.includes(address.event);
  const text = blockText(block);
  const images = imagesOf(block);
  const failed = block.kind === "tool-result" && !block.ok;
  const choose = (): void => (seq === undefined ? setOpened(!opened) : go({ event: lit ? null : seq }, "replace"));
  return (
    <>
      <button
        type="button"
        className="entry"
        aria-current={lit}
        data-added={added}
        data-held={traced.held === true}
        data-events={traced.events.join(" ")}
        onClick={choose}
      >
        <span className={failed ? "entry-label problem" : "entry-label"}>
          {failed
            ? "error"
            : traced.source === "unknown"
              ? "pointer"
              : traced.source === "summary"
                ? "summary"
                : BLOCK_LABELS[block.kind]}
        </span>
        <Gist
          text={
            block.kind === "tool-result"
              ? unlabelResult(text).text
              : traced.source === "summary"
                ? text.replace(MARKERS.summary, "")
                : text
          }
          empty={block.kind === "reasoning" ? "encrypted" : "empty"}
        />
        {added && <Chip tone="good">added</Chip>}
        {traced.held && (
          <Chip title="The provider held this: the model saw it, but it is not in these bytes">held</Chip>
        )}
        {traced.cacheMarker && (
          <span className="chip marker-chip" title="A cache marker stands on this block">
            marker
          </span>
        )}
        {notes[0] && (
          <Chip tone="warn" title={notes.map(({ reason }) => reason).join("; ")}>
            {notes[0].kind}
          </Chip>
        )}
        <span className="entry-number">{seq === undefined ? traced.source : `#${seq}`}</span>
        <span className="figure entry-number">{figure(traced.tokens)}</span>
      </button>
      {(opened || (lit && (hasMore(text) || images.length > 0))) && <FullText text={text} images={images} />}
    </>
  );
}
