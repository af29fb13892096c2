import type { Conversation, RequestOutline } from "@context-lab/core";
import { useMemo, useState } from "react";
import { useRequest } from "../data/requests.ts";
import { type Draft, draftAsCaptured, EVERY_TURN, storeDraft, storedDraft } from "./draft.ts";

/**
 * In a capture, and where a log has dropped turns, each request has its own draft. It starts as what the agent sent, so that
 * a replay changes only what the user does.
 */
export function useDraft(
  { id, origin }: Conversation,
  selected: RequestOutline | undefined,
): [Draft, (draft: Draft) => void] {
  const manifest = useRequest(origin === "lab" ? undefined : selected?.id).data?.manifest;
  const owner = ((origin === "capture" || manifest?.asCaptured) && selected?.id) || id;
  const [changed, setChanged] = useState<{ owner: string; draft: Draft }>();
  const draft = useMemo(
    () =>
      (changed?.owner === owner ? changed.draft : storedDraft(owner)) ??
      (manifest?.asCaptured ? draftAsCaptured(manifest.asCaptured, manifest.turn) : EVERY_TURN),
    [changed, owner, manifest],
  );
  const keep = (next: Draft): void => {
    setChanged({ owner, draft: next });
    storeDraft(owner, next);
  };
  return [draft, keep];
}
