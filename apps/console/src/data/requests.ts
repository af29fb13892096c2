import {
  type Block,
  fromBytes,
  type Manifest,
  type Preview,
  type ReplayInput,
  type RequestOutline,
  type TurnInput,
  toBytes,
} from "@context-lab/core";
import { decodeRequest, judgeResponse } from "@context-lab/wire";
import { keepPreviousData, skipToken, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { usePlatform } from "../platform.ts";
import type { Source } from "./source.ts";

/** A request to show. Its blocks are decoded here from its bytes, so the screen cannot say more than they do. */
export interface ShownRequest {
  manifest: Manifest | Preview;
  body: Uint8Array;
  /** The body as the model saw it. For most requests it is the same bytes. */
  context: Uint8Array;
  blocks: Block[];
}

function show(manifest: Manifest | Preview, body: Uint8Array, context: Uint8Array = body): ShownRequest {
  return { manifest, body, context, blocks: manifest.blocks.length > 0 ? decodeRequest(manifest.format, context) : [] };
}

async function loadRequest(source: Source, id: string): Promise<ShownRequest> {
  const [manifest, body] = await Promise.all([source.call("getRequest", { id }), source.call("getBody", { id })]);
  return show(manifest, body, manifest.expanded ? await source.call("getContext", { id }) : body);
}

/** While the next request loads, the previous one stays, so that stepping through rounds does not flash. */
export function useRequest(id: string | undefined): UseQueryResult<ShownRequest> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["request", id],
    queryFn: id ? () => loadRequest(source, id) : skipToken,
    placeholderData: id ? keepPreviousData : undefined,
    structuralSharing: false,
  });
}

export type PreviewTarget =
  | { kind: "replay"; request: string; input: ReplayInput }
  | { kind: "next"; conversation: string; events: number; input: TurnInput };

export function usePreview(target: PreviewTarget | null): UseQueryResult<ShownRequest> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["preview", target],
    // An upload can be megabytes long, and its length tells it from another of its name.
    queryKeyHashFn: (key) =>
      JSON.stringify(key, (name, value) => (name === "base64" ? `${value.length} ${value.slice(-64)}` : value)),
    queryFn: !target
      ? skipToken
      : async ({ signal }) => {
          const preview = await (target.kind === "replay"
            ? source.call("previewReplay", { id: target.request, body: target.input, signal })
            : source.call("previewTurn", { id: target.conversation, body: target.input, signal }));
          return show(preview, toBytes(preview.body));
        },
    placeholderData: target ? keepPreviousData : undefined,
    structuralSharing: false,
    gcTime: 0,
  });
}

export interface ShownResponse {
  text: string;
  answer: string;
}

export function useResponse({ id, status, format }: RequestOutline): UseQueryResult<ShownResponse> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["response", id, status],
    enabled: status !== "saved",
    queryFn: async () => {
      const bytes = await source.call("getResponse", { id, query: { decoded: "true" } });
      const judged = status === "answered" ? judgeResponse(format, 200, bytes) : null;
      const answer = judged?.verdict === "answered" ? judged.text : "";
      return { text: fromBytes(bytes), answer };
    },
  });
}

/** The manifest is read when a request is first shown, which may be before its response has come. */
export function useExchange({ id, status }: RequestOutline): UseQueryResult<Pick<Manifest, "exchange" | "at">> {
  const { source } = usePlatform();
  return useQuery({
    queryKey: ["exchange", id, status],
    queryFn: () => source.call("getRequest", { id }),
  });
}
