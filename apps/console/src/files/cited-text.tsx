import { CITATION } from "@context-lab/request";
import { type ReactNode, Suspense, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useSources } from "../data/workspace.ts";
import { lazyPart } from "../ui/lazy-part.tsx";
import "./cited-text.css";

const SourceDialog = lazyPart(async () => (await import("./source-dialog.tsx")).SourceDialog);

function Citation({ number }: { number: string }): ReactNode {
  const sources = useSources(useScreen().conversation);
  const [open, setOpen] = useState(false);
  const source = sources?.find(({ sid }) => sid === `S${Number(number)}`);
  const written = `[[S:${number}]]`;
  if (!sources) return written;
  if (!source) return <span className="citation unknown">{written} no such source</span>;
  return (
    <>
      <button
        type="button"
        className="citation"
        title={`${source.title}\n${source.address}`}
        onClick={() => setOpen(true)}
      >
        {written}
      </button>
      {open && (
        <Suspense>
          <SourceDialog source={source} onClose={() => setOpen(false)} />
        </Suspense>
      )}
    </>
  );
}

/** Text as it stands, with each citation a link to its source. */
export function CitedText({ text }: { text: string }): ReactNode {
  const pieces = text.split(CITATION).map((piece, place) => ({ piece, place }));
  return pieces.map(({ piece, place }) => (place % 2 === 0 ? piece : <Citation key={place} number={piece} />));
}
