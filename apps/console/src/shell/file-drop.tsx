import { useIsMutating } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { IMPORT_KEY, useImport } from "./use-import.ts";

/** A file can be dropped anywhere in the console. */
export function FileDrop(): ReactNode {
  const { mutate } = useImport();
  const importing = useIsMutating({ mutationKey: IMPORT_KEY }) > 0;
  const [dragging, setDragging] = useState(false);

  useEffect(() => {
    const listening = new AbortController();
    const on = (type: "dragover" | "dragleave" | "drop", handle: (event: DragEvent) => void): void =>
      window.addEventListener(
        type,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          handle(event);
          event.preventDefault();
        },
        { signal: listening.signal },
      );
    on("dragover", () => setDragging(true));
    on("dragleave", (event) => setDragging(event.relatedTarget !== null));
    on("drop", (event) => {
      setDragging(false);
      // The prompt box takes its own drops, as attachments.
      if (!event.defaultPrevented) mutate([...(event.dataTransfer?.files ?? [])]);
    });
    return () => listening.abort();
  }, [mutate]);

  if (dragging) return <div className="drop-veil">Drop to import, or on the prompt box to attach</div>;
  return (
    importing && (
      <div className="popup notice line" role="status">
        <progress aria-label="Importing" /> Importing…
      </div>
    )
  );
}
