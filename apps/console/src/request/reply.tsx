import { figure, type RequestOutline } from "@context-lab/core";
import type { ReactNode } from "react";
import { arriving } from "../data/live-updates.ts";
import { FIXTURE } from "../data/models.ts";
import { useRequest, useResponse } from "../data/requests.ts";
import { CitedText } from "../files/cited-text.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { BytesView } from "./bytes-view.tsx";

function whyNoReply({ status, outcome }: RequestOutline): string | null {
  if (status === "saved") return "Waiting for the model…";
  return status === "interrupted"
    ? `${outcome ?? "The process ended before the model answered."} The request was saved, and can be replayed.`
    : null;
}

export function Answer({ request }: { request: RequestOutline }): ReactNode {
  const answer = useResponse(request).data?.answer;
  const manifest = useRequest(request.id).data?.manifest;
  // An agent that is pointed at the fixture still names its own model.
  const model = manifest?.exchange?.upstream === FIXTURE ? FIXTURE : request.model;
  const soFar = arriving.use()[request.id];
  const { status, usage, fidelity } = request;
  const outcome = request.outcome ?? (manifest?.id === request.id ? manifest.outcome : null);
  const title =
    status === "answered"
      ? fidelity === "exact"
        ? `Answer · ${model}`
        : "Answer, from the transcript"
      : `No answer: ${status}`;
  return (
    <div className="answer" data-status={status}>
      <div className="line muted">
        <span className="grow">{status === "saved" ? "Answer" : title}</span>
        {usage && (
          <span title="Tokens, as the model reported them">{`${figure(usage.input)} in · ${figure(usage.output)} out`}</span>
        )}
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls has to be reachable by keyboard. */}
      <pre tabIndex={0}>
        {(status === "saved" ? soFar : null) ?? whyNoReply(request) ?? (
          <CitedText text={(answer || outcome || "").slice(0, 20_000)} />
        )}
      </pre>
    </div>
  );
}

export function ResponseView({ request }: { request: RequestOutline }): ReactNode {
  const response = useResponse(request);
  const absence = whyNoReply(request);
  if (absence && !response.data) return <Empty title="No response">{absence}</Empty>;
  const caption =
    request.fidelity === "exact"
      ? "As it was received, unpacked if it was compressed"
      : "Reconstructed from the transcript";
  return (
    <Loaded query={response} what="The response">
      {({ text }) => (
        <BytesView text={text} label="Response" caption={caption} fileName={`${request.id}.response.json`} />
      )}
    </Loaded>
  );
}
