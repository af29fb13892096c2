import { type ContentGroup, groupOf, originOf, sizedPieces } from "@context-lab/analysis";
import type { ReadBlock } from "@context-lab/api";
import type { Event } from "@context-lab/core";
import { type ReactNode, useMemo } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useEvent } from "../data/queries.ts";
import { withinProject } from "../ui/paths.ts";

/** How the Blocks tab labels a block. It goes by the pieces that the Contents tab lists. */
export interface BlockNaming {
  group: ContentGroup | undefined;
  /** The kind of its largest piece, where the block's role would mislead. */
  kind?: string | undefined;
  /** The names of its pieces, the largest first, where they say more than its first words. */
  names?: string | undefined;
  /** It has several pieces, so its first words may be those of the least of them. */
  isSplit?: boolean;
}

const MISLEADING_ROLE = new Set(["rules", "skills", "injected", "summary"]);

function namingOf({ block, traced }: ReadBlock, events: readonly (Event | undefined)[]): BlockNaming {
  const origin = originOf(traced, (seq) => events.find((event) => event?.seq === seq));
  const pieces = sizedPieces(block, origin, traced.tokens).sort((a, b) => b.tokens - a.tokens);
  const [largest] = pieces;
  if (!largest) return { group: undefined };
  const { kind, name, isNamedByText } = largest;
  const isSplit = pieces.length > 1;
  const saysMore =
    block.kind === "tool-call" ||
    (block.kind === "tool-result"
      ? origin.call !== undefined
      : ["system", "user"].includes(block.kind) && kind !== "summary" && !isNamedByText);
  return {
    group: groupOf(kind),
    kind: MISLEADING_ROLE.has(kind) && traced.source !== "unknown" ? kind : undefined,
    names: isSplit ? [...new Set(pieces.map((piece) => piece.name))].join(" · ") : saysMore ? name : undefined,
    isSplit,
  };
}

interface BlockNameProps extends ReadBlock {
  children(naming: BlockNaming): ReactNode;
}

function Named({ block, traced, event, call, children }: BlockNameProps & { event?: Event; call?: Event }): ReactNode {
  const { project } = useScreen().conversation;
  const naming = useMemo(() => namingOf({ block, traced }, [event, call]), [block, traced, event, call]);
  return children({ ...naming, names: naming.names && withinProject(naming.names, project) });
}

function WithEvents({ seq, ...props }: BlockNameProps & { seq: number }): ReactNode {
  const { id, events } = useScreen().conversation;
  const event = useEvent(id, seq, events);
  const call = useEvent(id, event?.type === "tool.result" ? (event.call ?? seq) : seq, events);
  return event && call ? <Named {...props} event={event} call={call} /> : props.children({ group: undefined });
}

/** Only its event says who wrote a user's text, or which call a result answers. A preview's new events are not stored yet. */
export function BlockName(props: BlockNameProps): ReactNode {
  const { events } = useScreen().conversation;
  const { block, traced } = props;
  const [seq] = traced.source ? [] : traced.events;
  const isPlain = ["system", "tool-definition", "tool-call", "reasoning"].includes(block.kind);
  return seq === undefined || seq > events || isPlain ? <Named {...props} /> : <WithEvents {...props} seq={seq} />;
}
