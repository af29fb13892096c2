import { heldTurns, type TourKind } from "@context-lab/core";
import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { useBookmarks } from "../bookmarks/use-bookmarks.ts";
import { draftAsCaptured, replaySelection, ticksOf } from "../conversation/draft.ts";
import type { Screen } from "../conversation/screen.ts";
import { useRequest } from "../data/requests.ts";
import type { Source } from "../data/source.ts";
import { usePlatform } from "../platform.ts";
import { endingOf } from "./ending.ts";
import { bookmarkSteps, labSteps, type TourStep } from "./steps.ts";

export interface Tour {
  kind: TourKind;
  /** The last one says what was real. */
  steps: TourStep[];
  number: number;
  step: TourStep;
}

/** A replay is shown beside the round that it came from, so that counts too. */
async function readEnding(source: Source, requests: readonly string[]): Promise<string> {
  const ids = new Set(requests);
  const shown = [];
  for (const id of ids) {
    const manifest = await source.call("getRequest", { id });
    if (manifest.replayOf) ids.add(manifest.replayOf);
    shown.push(manifest);
  }
  return endingOf(shown);
}

/** The tour that the address names, if the conversation has one of that kind. */
export function useTour({ conversation: { id, lab }, address, replays }: Screen): Tour | null {
  const { source } = usePlatform();
  const bookmarks = useBookmarks(id).data;
  const kind = address.tour;
  const told = useMemo(() => {
    if (kind === "bookmarks") return bookmarkSteps(id, bookmarks ?? [], new Set(replays.map((replay) => replay.id)));
    return kind === "lab" && lab ? labSteps(lab) : [];
  }, [kind, id, lab, bookmarks, replays]);
  const number = Math.max(1, Math.min(address.step ?? 1, told.length + 1));
  const requests = told.flatMap(({ request }) => request ?? []);
  const ending = useQuery({
    queryKey: ["tour ending", requests],
    queryFn: () => readEnding(source, requests),
    enabled: told.length > 0 && number >= told.length,
  });
  const last = told.at(-1);
  if (!kind || !last) return null;
  const say = ending.data ?? (ending.error ? `What was real cannot be told. ${ending.error.message}` : "");
  const closing: TourStep = { ...last, say, spots: ["answer"], failed: undefined };
  return { kind, steps: [...told, closing], number, step: told[number - 1] ?? closing };
}

/** In a tour the ticks are those that made the request on screen. The user's own draft waits until it ends. */
export function useTouredScreen(screen: Screen, isTouring: boolean): Screen {
  const { selected, compared, turns } = screen;
  const manifest = useRequest(isTouring ? (compared ?? selected)?.id : undefined).data?.manifest;
  if (!manifest || !selected) return screen;
  const { without } = manifest.selection ?? manifest.asCaptured ?? {};
  const draft = draftAsCaptured({ turns: heldTurns(manifest.turns), without }, manifest.turn);
  const ticks = ticksOf(draft, turns);
  return {
    ...{ ...screen, draft, ticks, ticked: ticks.turns },
    replay: (given) => screen.replay(given ?? { draft, selection: replaySelection(draft, selected) }),
  };
}
