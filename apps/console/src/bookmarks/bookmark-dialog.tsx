import { type Bookmark, LIMITS, type RequestOutline } from "@context-lab/core";
import { type FormEvent, type ReactNode, useState } from "react";
import { type Screen, useScreen } from "../conversation/screen.ts";
import { Modal, ModalActions } from "../ui/modal.tsx";
import { placeOf } from "../ui/words.ts";
import { useSetBookmark } from "./use-bookmarks.ts";
import "./bookmarks.css";

export function bookmarkPlace({ originalOf }: Screen, request: RequestOutline): string {
  return `${request.replayOf ? "replay of " : ""}${placeOf(originalOf(request))}`;
}

interface BookmarkDialogProps {
  request: RequestOutline;
  saved: Bookmark | undefined;
  onClose(): void;
}

export function BookmarkDialog({ request, saved, onClose }: BookmarkDialogProps): ReactNode {
  const screen = useScreen();
  const [note, setNote] = useState(saved?.note ?? "");
  const [trace, setTrace] = useState((saved ? saved.trace : screen.address.q) ?? "");
  const change = useSetBookmark(screen.conversation.id, request.id);
  const save = (event: FormEvent): void => {
    event.preventDefault();
    change.mutate({ note, ...(trace.trim() && { trace }) }, { onSuccess: onClose });
  };
  return (
    <Modal title={`Bookmark: ${bookmarkPlace(screen, request)}`} onClose={onClose}>
      <form onSubmit={save}>
        <label className="bookmark-field">
          Note
          <textarea
            className="field"
            placeholder="What a tour says at this request"
            maxLength={LIMITS.noteChars}
            value={note}
            onChange={({ target }) => setNote(target.value)}
          />
        </label>
        <label className="bookmark-field">
          Text to trace (optional)
          <input
            className="field"
            maxLength={LIMITS.soughtChars}
            spellCheck={false}
            value={trace}
            onChange={({ target }) => setTrace(target.value)}
          />
        </label>
        <ModalActions
          aside={
            saved && (
              <button type="button" className="button" onClick={() => change.mutate(null, { onSuccess: onClose })}>
                Remove
              </button>
            )
          }
        >
          <button type="submit" className="button primary" disabled={!note.trim() || change.isPending}>
            Save
          </button>
        </ModalActions>
      </form>
    </Modal>
  );
}
