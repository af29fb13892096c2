import type { Bookmark, RequestOutline } from "@context-lab/api";
import { Pencil } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { CommandLine } from "../home/command-line.tsx";
import { usePlatform } from "../platform.ts";
import { Chip } from "../ui/chip.tsx";
import { EntryButton, IconButton } from "../ui/controls.tsx";
import { Empty } from "../ui/states.tsx";
import { BookmarkDialog, bookmarkPlace } from "./bookmark-dialog.tsx";

export function BookmarkList({ bookmarks }: { bookmarks: readonly Bookmark[] }): ReactNode {
  const screen = useScreen();
  const { conversation, rounds, replays, sideCalls, selected, compared, go } = screen;
  const { isFile } = usePlatform();
  const [editing, setEditing] = useState<{ request: RequestOutline; saved: Bookmark }>();
  if (bookmarks.length === 0) {
    return (
      <Empty title="No bookmarks yet">
        <p>
          Press <kbd>b</kbd> on a round or a replay, and write a note. The notes play as a tour.
        </p>
      </Empty>
    );
  }
  const requests = new Map([...rounds, ...replays, ...sideCalls].map((request) => [request.id, request]));
  return (
    <div className="drawer-list">
      <ol>
        {bookmarks.map((saved, index) => {
          const request = requests.get(saved.request);
          if (!request) return null;
          return (
            <li key={request.id} className="line bookmark">
              <EntryButton
                aria-current={request === (compared ?? selected)}
                onClick={() => go({ request: request.id, q: saved.trace ?? null, preview: null, against: null })}
              >
                <span className="entry-number">{index + 1}</span>
                <span className="muted bookmark-place">{bookmarkPlace(screen, request)}</span>
                <span className="grow clip" title={saved.note}>
                  {saved.note}
                </span>
                {saved.trace && <Chip>{`traces ${saved.trace}`}</Chip>}
              </EntryButton>
              {!isFile && (
                <IconButton
                  icon={Pencil}
                  className="quiet"
                  label={`Edit bookmark ${index + 1}`}
                  onClick={() => setEditing({ request, saved })}
                />
              )}
            </li>
          );
        })}
      </ol>
      {!isFile && (
        <div className="line bookmark-command">
          <span className="muted">Record them as a video:</span>
          <CommandLine words={["walkthrough", conversation.id, "--out", "walkthrough"]} />
        </div>
      )}
      {editing && <BookmarkDialog {...editing} onClose={() => setEditing(undefined)} />}
    </div>
  );
}
