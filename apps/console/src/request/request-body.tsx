import { byteSize, fromBytes, type RequestSummary } from "@context-lab/core";
import { type ReactNode, useMemo } from "react";
import { useScreen } from "../conversation/screen.ts";
import type { ShownRequest } from "../data/requests.ts";
import { Empty } from "../ui/states.tsx";
import { FORMAT_NAMES, figure } from "../ui/words.ts";
import { BlocksView } from "./blocks-view.tsx";
import { BytesView } from "./bytes-view.tsx";
import { ResponseView } from "./reply.tsx";

export const REQUEST_TABS = { blocks: "Blocks", bytes: "Exact bytes", response: "Response" };
export type RequestTab = keyof typeof REQUEST_TABS;

export function tabOf(name: string | null): RequestTab {
  return name === "bytes" || name === "response" ? name : "blocks";
}

export function RequestFacts({ request: { manifest, body } }: { request: ShownRequest }): ReactNode {
  const exact = manifest.id !== null && manifest.fidelity === "exact";
  return (
    <ul className="request-facts">
      <li>{figure(manifest.tokens.input)} tok (estimate)</li>
      <li>{byteSize(body.length)}</li>
      <li>
        <code title={`SHA-256 ${manifest.sha256}`}>sha256 {manifest.sha256?.slice(0, 6)}…</code>
      </li>
      <li className="when-wide">{FORMAT_NAMES[manifest.format]}</li>
      {exact && <li>saved before the call</li>}
    </ul>
  );
}

/** How the selected event's block is written in the bytes. */
function writtenForm({ manifest, blocks }: ShownRequest, seq: number | null): string | undefined {
  const block = blocks[manifest.blocks.findIndex(({ events }) => events.includes(seq ?? 0))];
  if (block?.kind === "tool-call") return JSON.stringify(block.id);
  return block && "text" in block ? JSON.stringify(block.text) : undefined;
}

interface RequestBodyProps {
  request: ShownRequest;
  /** Absent for a preview. */
  summary?: RequestSummary;
  beside?: ShownRequest | undefined;
}

export function RequestBody({ request, summary, beside }: RequestBodyProps): ReactNode {
  const { address } = useScreen();
  const { id, fidelity } = request.manifest;
  const text = useMemo(() => fromBytes(request.body), [request]);
  switch (tabOf(address.tab)) {
    case "blocks":
      return <BlocksView request={request} beside={beside} />;
    case "bytes": {
      const sent = fidelity === "exact" ? "Byte for byte, as it was sent" : "Reconstructed: the real bytes are unknown";
      const caption = id === null ? "What would be sent" : sent;
      const reveal = writtenForm(request, address.event);
      return (
        <BytesView
          text={text}
          label="Request body"
          caption={caption}
          fileName={`${id ?? "preview"}.json`}
          reveal={reveal}
        />
      );
    }
    case "response":
      return summary ? <ResponseView request={summary} /> : <Empty title="No response">A preview is not sent.</Empty>;
  }
}
