import type { RequestOutline } from "@context-lab/core";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { previewTarget } from "../conversation/preview.ts";
import { useScreen } from "../conversation/screen.ts";
import { type ShownRequest, usePreview, useRequest } from "../data/requests.ts";
import { Chip } from "../ui/chip.tsx";
import { Loaded } from "../ui/states.tsx";
import { placeOf, tokenChange } from "../ui/words.ts";
import { CaptureCaveats } from "./capture-caveats.tsx";
import { CompactionCaveat, ReconstructedCaveats } from "./reconstructed-caveats.tsx";
import { Answer } from "./reply.tsx";
import { RequestBody, RequestFacts } from "./request-body.tsx";
import { RequestMenu } from "./request-menu.tsx";

function ReplayButton({ primary }: { primary: boolean }): ReactNode {
  const { replay, replaying } = useScreen();
  return (
    <button
      type="button"
      className={primary ? "button primary" : "button"}
      disabled={replaying}
      onClick={() => replay()}
    >
      Replay with this selection
    </button>
  );
}

function Difference({
  request,
  from,
}: {
  request: ShownRequest | undefined;
  from: ShownRequest | undefined;
}): ReactNode {
  if (!request || !from) return null;
  const same = request.manifest.sha256 === from.manifest.sha256;
  return (
    <Chip title="Against the request on the left">
      {same ? "same bytes" : tokenChange(request.manifest.tokens.input - from.manifest.tokens.input)}
    </Chip>
  );
}

/** What the draft takes out of the next turn's request, against sending all of the history. */
function Saving({ request }: { request: ShownRequest | undefined }): ReactNode {
  const { turns } = useScreen();
  if (!request) return null;
  if (request.manifest.turns.every(({ state }) => state === "included")) return <Chip>every turn</Chip>;
  const whole = turns.reduce((sum, { turn, tokens }) => sum + (turn > 0 ? (tokens ?? 0) : 0), 0);
  return <Chip title="Against sending every turn">{tokenChange(request.manifest.partTokens.history - whole)}</Chip>;
}

function CloseButton({ label, onClose }: { label: string; onClose(): void }): ReactNode {
  return (
    <button type="button" className="button icon quiet close" aria-label={label} onClick={onClose}>
      <X />
    </button>
  );
}

export function OriginalColumn({ summary, paired }: { summary: RequestOutline; paired: boolean }): ReactNode {
  const { address } = useScreen();
  const query = useRequest(summary.id);
  return (
    <section className="column" aria-label="Original request" aria-busy={query.isPlaceholderData}>
      <Loaded query={query} what="The request">
        {(request) => (
          <>
            <div className="column-head">
              {paired ? <h3 className="grow">Original</h3> : <RequestFacts request={request} />}
              {address.preview !== "replay" && request.blocks.length > 0 && <ReplayButton primary={false} />}
              <RequestMenu id={summary.id} request={request} />
            </div>
            {paired && <RequestFacts request={request} />}
            {summary.fidelity === "reconstructed" && <ReconstructedCaveats request={request} summary={summary} />}
            <CompactionCaveat request={request} />
            <CaptureCaveats request={request} />
            <RequestBody request={request} summary={summary} />
            <Answer request={summary} />
          </>
        )}
      </Loaded>
    </section>
  );
}

export function ReplayColumn({ summary, onClose }: { summary: RequestOutline; onClose(): void }): ReactNode {
  const original = useRequest(useScreen().selected?.id).data;
  const query = useRequest(summary.id);
  return (
    <section className="column" aria-label="Replay" aria-busy={query.isPlaceholderData}>
      <div className="column-head">
        <h3>Replay</h3>
        <Difference request={query.data} from={original} />
        <span className="grow" />
        {query.data && <RequestMenu id={summary.id} />}
        <CloseButton label="Close the replay" onClose={onClose} />
      </div>
      <Loaded query={query} what="The replay">
        {(request) => (
          <>
            <RequestFacts request={request} />
            <RequestBody request={request} summary={summary} beside={original} />
            <Answer request={summary} />
          </>
        )}
      </Loaded>
    </section>
  );
}

export function PreviewColumn({ onClose }: { onClose(): void }): ReactNode {
  const screen = useScreen();
  const { conversation, hasNext, selected, go } = screen;
  const original = useRequest(selected?.id).data;

  const target = previewTarget(screen);
  const replayed = target?.kind === "replay" ? selected : undefined;
  const query = usePreview(target);
  return (
    <section className="column preview" aria-label="Preview" aria-busy={query.isPlaceholderData}>
      <div className="column-head">
        <h3>Preview</h3>
        <Chip tone="warn">not sent</Chip>
        {replayed ? <Difference request={query.data} from={original} /> : <Saving request={query.data} />}
        <CloseButton label="Close the preview" onClose={onClose} />
      </div>
      <Loaded query={query} what="The preview">
        {(request) => (
          <>
            <RequestFacts request={request} />
            <RequestBody request={request} beside={original} />
          </>
        )}
      </Loaded>
      <div className="answer preview-foot">
        <p className="muted grow">
          {replayed
            ? `This is ${placeOf(replayed)}, rebuilt with your ticks. `
            : `This is what Send would make of turn ${conversation.turns + 1}. `}
          {selected && hasNext && (
            <button
              type="button"
              className="link"
              onClick={() => go({ preview: replayed ? "next" : "replay" }, "replace")}
            >
              {replayed ? "Preview the next turn" : "Preview a replay"}
            </button>
          )}
        </p>
        {replayed && <ReplayButton primary />}
      </div>
    </section>
  );
}
