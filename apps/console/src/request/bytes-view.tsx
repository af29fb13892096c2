import { tryJson } from "@context-lab/core";
import { Download } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { download } from "../files/transfer.ts";
import { usePlatform } from "../platform.ts";

interface BytesViewProps {
  text: string;
  label: string;
  /** What the text is while it is not formatted. */
  caption: string;
  fileName: string;
  reveal?: string | undefined;
}

export function BytesView({ text, label, caption, fileName, reveal }: BytesViewProps): ReactNode {
  const { CodeView } = usePlatform();
  const [formatted, setFormatted] = useState(false);
  const shown = useMemo(() => (formatted && JSON.stringify(tryJson(text), null, 2)) || text, [formatted, text]);
  return (
    <>
      <div className="line bytes-bar">
        <label className="check">
          <input type="checkbox" checked={formatted} onChange={({ target }) => setFormatted(target.checked)} /> Format
        </label>
        <span className={formatted ? "clip grow reformatted" : "clip grow muted"}>
          {formatted ? "Formatted for reading: not the exact bytes" : caption}
        </span>
        <button
          type="button"
          className="button icon quiet"
          aria-label={`Download ${label.toLowerCase()}`}
          title="Download, unformatted"
          onClick={() => download(text, fileName)}
        >
          <Download />
        </button>
      </div>
      <CodeView text={shown} language="json" label={label} reveal={reveal} />
    </>
  );
}
