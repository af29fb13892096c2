import {
  type Block,
  fromBytes,
  type Manifest,
  type Preview,
  type ReplayInput,
  type RequestSummary,
  type TurnInput,
  toBytes,
} from "@context-lab/core";
import { answerOf, decodeError, decodeReply, decodeRequest } from "@context-lab/wire";
import { keepPreviousData, skipToken, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";

/** A request to show. Its blocks are decoded here from its bytes, so the screen cannot say more than they do. */
export interface ShownRequest {
  manifest: Manifest | Preview;
  body: Uint8Array;
  blocks: Block[];
}

function show(manifest: Manifest | Preview, body: Uint8Array): ShownRequest {
  return { manifest, body, blocks: decodeRequest(manifest.format, body) };
}

/** While the next request loads, the previous one stays, so that stepping through rounds does not flash. */
export function useRequest(id: string | undefined): UseQueryResult<ShownRequest> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["request", id],
    queryFn: id
      ? async () => show(...(await Promise.all([source.call("getRequest", { id }), source.call("getBody", { id })])))
      : skipToken,
    placeholderData: id ? keepPreviousData : undefined,
    structuralSharing: false,
  });
}

export type PreviewTarget =
  | { kind: "replay"; request: string; input: ReplayInput }
  | { kind: "next"; conversation: string; events: number; input: TurnInput };

export function usePreview(target: PreviewTarget): UseQueryResult<ShownRequest> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["preview", target],
    // An upload can be megabytes long, and its length tells it from another of its name.
    queryKeyHashFn: (key) =>
      JSON.stringify(key, (name, value) => (name === "base64" ? `${value.length} ${value.slice(-64)}` : value)),
    queryFn: async ({ signal }) => {
      const preview = await (target.kind === "replay"
        ? source.call("previewReplay", { id: target.request, body: target.input, signal })
        : source.call("previewTurn", { id: target.conversation, body: target.input, signal }));
      return show(preview, toBytes(preview.body));
    },
    placeholderData: keepPreviousData,
    structuralSharing: false,
    gcTime: 0,
  });
}

export interface ShownResponse {
  text: string;
  answer: string;
}

export function useResponse({ id, status, format }: RequestSummary): UseQueryResult<ShownResponse> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["response", id, status],
    enabled: status !== "saved",
    queryFn: async () => {
      const bytes = await source.call("getResponse", { id });
      const answer = status === "answered" ? answerOf(decodeReply(format, bytes).blocks) : (decodeError(bytes) ?? "");
      return { text: fromBytes(bytes), answer };
    },
  });
}
