import { type Conversation, plural } from "@context-lab/core";
import { useVirtualizer } from "@tanstack/react-virtual";
import { Pencil, Trash2 } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { Link } from "react-router";
import { DeleteDialog, RenameDialog } from "../shell/conversation-actions.tsx";
import { Chip } from "../ui/chip.tsx";
import { VirtualRows } from "../ui/virtual-rows.tsx";
import { WHEN } from "../ui/words.ts";

export function ConversationList({ conversations }: { conversations: Conversation[] }): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: conversations.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 40,
  });
  const [renaming, setRenaming] = useState<Conversation>();
  const [deleting, setDeleting] = useState<Conversation>();
  return (
    <div ref={scroller} className="card conversation-list">
      <VirtualRows list={list} rows={conversations}>
        {(conversation) => (
          <div className="card-row compact">
            <Link className="clip grow" to={`/c/${conversation.id}`}>
              {conversation.title}
            </Link>
            <Chip>{conversation.parent?.kind ?? conversation.origin}</Chip>
            <span className="figure turn-count">{plural(conversation.turns, "turn")}</span>
            <time className="figure">{WHEN.format(new Date(conversation.createdAt))}</time>
            <span>
              <button
                type="button"
                className="button icon quiet"
                aria-label={`Rename ${conversation.title}`}
                onClick={() => setRenaming(conversation)}
              >
                <Pencil />
              </button>
              <button
                type="button"
                className="button icon quiet"
                aria-label={`Delete ${conversation.title}`}
                onClick={() => setDeleting(conversation)}
              >
                <Trash2 />
              </button>
            </span>
          </div>
        )}
      </VirtualRows>
      {renaming && <RenameDialog conversation={renaming} onClose={() => setRenaming(undefined)} />}
      {deleting && <DeleteDialog conversation={deleting} onClose={() => setDeleting(undefined)} />}
    </div>
  );
}
