import {
  type Attachment,
  type Conversation,
  DEFAULT_LAYOUT,
  defaultFormatOf,
  type Format,
  type Layout,
  type ReplayInput,
  type RequestOutline,
  type Selection,
  type Trace,
  type TurnEntry,
} from "@context-lab/core";
import { type UseQueryResult, useMutation, useQueryClient } from "@tanstack/react-query";
import { createContext, useContext, useMemo, useState } from "react";
import { useTrace } from "../data/diagnosis.ts";
import { chosenModel, FIXTURE } from "../data/models.ts";
import type { Overview } from "../data/overview.ts";
import { overviewKey } from "../data/queries.ts";
import { usePlatform } from "../platform.ts";
import { type Address, type Go, useAddress } from "./address.ts";
import { type Draft, replaySelection, type Ticks, ticksOf, withTicks } from "./draft.ts";
import { useDraft } from "./use-draft.ts";

/** The state that every pane of a conversation shares. */
export interface Screen {
  conversation: Conversation;
  turns: TurnEntry[];
  /** Whether a turn can be sent. It cannot in a capture, or in an exported file. */
  hasNext: boolean;
  rounds: RequestOutline[];
  replays: RequestOutline[];
  /** Calls that are no round of any turn, such as token counts. */
  sideCalls: RequestOutline[];
  /** The round that drives every pane. */
  selected: RequestOutline | undefined;
  /** The replay that is shown beside it. */
  compared: RequestOutline | undefined;
  address: Address;
  go: Go;
  showRequest(id: string): void;
  originalOf(request: RequestOutline): RequestOutline;
  /** Of the text in the address. */
  trace: UseQueryResult<Trace>;

  draft: Draft;
  /** What Send would hold. */
  ticks: Ticks;
  /** What the checkboxes show. While a replay or its preview is open, a policy counts from the selected request. */
  ticked: ReadonlySet<number>;
  /** Ticks or unticks turns, as the checkboxes show them. */
  setTicks(changed: readonly number[], on: boolean): void;
  /** `firstTurn` is the earliest turn that the change touches, which decides what is previewed. */
  changeDraft(draft: Draft, firstTurn?: number): void;
  /** Replays the selected request with the draft. Given a draft and its selection, it takes that draft on. */
  replay(given?: { draft: Draft; selection: Selection }): void;
  /** Replays the selected request with another body. */
  replayEdited(body: string, onSent: () => void): void;
  replaying: boolean;

  /** What Send would send, but for its selection. */
  prompt: {
    text: string;
    model: string;
    format: Format;
    layout: Layout;
    attachments: Attachment[];
    agent?: string | undefined;
  };
  setPrompt(changes: Partial<Screen["prompt"]>): void;
}

export const ScreenContext = createContext<Screen | null>(null);

export function useScreen(): Screen {
  const screen = useContext(ScreenContext);
  if (!screen) throw new Error("useScreen needs a conversation page around it.");
  return screen;
}

function sortRequests(
  requests: RequestOutline[],
): Pick<Screen, "rounds" | "replays" | "sideCalls" | "originalOf"> & { byId: Map<string, RequestOutline> } {
  const byId = new Map(requests.map((request) => [request.id, request]));
  const originalOf = (request: RequestOutline): RequestOutline => {
    const parent = byId.get(request.replayOf ?? "");
    return parent ? originalOf(parent) : request;
  };
  return {
    byId,
    originalOf,
    rounds: requests.filter(({ purpose }) => purpose === "round"),
    replays: requests.filter(({ purpose }) => purpose === "replay"),
    sideCalls: requests.filter(({ purpose }) => purpose === "count" || purpose === "summary"),
  };
}

/** A conversation stays in its format until it moves to another provider. */
function fittingFormat(model: string, latest: RequestOutline | undefined): Format {
  const [upstream] = model.split("/");
  return latest && (model === FIXTURE || latest.model.startsWith(`${upstream}/`))
    ? latest.format
    : defaultFormatOf(model);
}

export function useScreenState({ conversation, turns, requests }: Overview): Screen {
  const { source, isFile } = usePlatform();
  const hasNext = !isFile && conversation.origin !== "capture";
  const client = useQueryClient();
  const [address, go] = useAddress();
  const { byId, rounds, replays, sideCalls, originalOf } = useMemo(() => sortRequests(requests), [requests]);
  const named = byId.get(address.request ?? "");
  const selected = named ? originalOf(named) : (rounds.at(-1) ?? sideCalls.at(-1));
  const showRequest = (id: string): void => go({ request: id, preview: null, against: null });

  const trace = useTrace(conversation.id, address.q, selected?.id);

  const [draft, keepDraft] = useDraft(conversation, selected);
  const ticks = useMemo(() => ticksOf(draft, turns), [draft, turns]);
  const compared = named === selected || address.preview ? undefined : named;
  const countsFrom =
    !hasNext || address.preview === "replay" || compared?.purpose === "replay" ? selected?.turn : undefined;
  const ticked = useMemo(
    () => (countsFrom === undefined ? ticks : ticksOf(draft, turns, countsFrom)).turns,
    [ticks, draft, turns, countsFrom],
  );
  const changeDraft = (next: Draft, firstTurn = 1): void => {
    keepDraft(next);
    const touchesSelected = !hasNext || (selected && firstTurn < selected.turn && address.preview !== "next");
    go({ preview: touchesSelected ? "replay" : "next" }, address.preview ? "replace" : "push");
  };
  const model = chosenModel.use();
  const [typed, setPrompt] = useState<Omit<Screen["prompt"], "model" | "format"> & { format?: Format }>({
    text: "",
    layout: DEFAULT_LAYOUT,
    attachments: [],
  });
  const prompt = { ...typed, model, format: typed.format ?? fittingFormat(model, rounds.at(-1)) };

  const replaying = useMutation({
    async mutationFn({ id, ...input }: ReplayInput & { id: string }) {
      const result = await source.call("replay", { id, body: { ...input, model } });
      await client.invalidateQueries({ queryKey: overviewKey(conversation.id) });
      return result;
    },
  });

  return {
    ...{
      conversation,
      turns,
      rounds,
      replays,
      sideCalls,
      selected,
      address,
      go,
      showRequest,
      originalOf,
      trace,
      draft,
      ticks,
      prompt,
    },
    hasNext,
    compared,
    ticked,
    setPrompt: (changes) => setPrompt((current) => ({ ...current, ...changes })),
    changeDraft,
    setTicks: (changed, on) => changeDraft(withTicks(draft, turns, changed, on, countsFrom), changed[0]),
    replay(given) {
      if (!selected || replaying.isPending) return;
      if (given) keepDraft(given.draft);
      replaying.mutate(
        { id: selected.id, selection: given?.selection ?? replaySelection(draft, selected) },
        { onSuccess: ({ request }) => showRequest(request) },
      );
    },
    replayEdited(body, onSent) {
      if (!selected) return;
      replaying.mutate(
        { id: selected.id, body },
        {
          onSuccess({ request }) {
            onSent();
            showRequest(request);
          },
        },
      );
    },
    replaying: replaying.isPending,
  };
}
