import { X } from "lucide-react";
import { type ReactNode, useSyncExternalStore } from "react";

export interface Notice {
  tone: "info" | "error";
  title: string;
  details?: string[];
}

const BRIEF_MS = 5000;

let current: Notice | null = null;
const listeners = new Set<() => void>();

/** Shows one notice in place of the last. An error, or one with details, stays until it is dismissed. */
export function notify(notice: Notice | null): void {
  current = notice;
  for (const listener of listeners) listener();
  if (notice?.tone === "info" && !notice.details?.length)
    setTimeout(() => current === notice && notify(null), BRIEF_MS);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function Notices(): ReactNode {
  const notice = useSyncExternalStore(subscribe, () => current);
  if (!notice) return null;
  return (
    <div className={`popup notice ${notice.tone}`} role={notice.tone === "error" ? "alert" : "status"}>
      <div className="grow">
        <p>{notice.title}</p>
        <ul className="muted">
          {[...new Set(notice.details)].map((detail) => (
            <li key={detail}>{detail}</li>
          ))}
        </ul>
      </div>
      <button type="button" className="button icon quiet" aria-label="Dismiss" onClick={() => notify(null)}>
        <X />
      </button>
    </div>
  );
}
