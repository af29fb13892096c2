import { useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { sharedValue } from "../ui/shared-value.ts";
import { useSettled } from "../ui/use-settled.ts";
import { CONVERSATIONS_KEY } from "./queries.ts";

/** Any reply can say that it may lack recorded calls. Only the list's says that this is over, since not every route checks. */
export const behind = sharedValue(false);

const ASK_AGAIN_MS = 1000;
/** A busy agent gets ahead of the store for a moment, which is not worth a word. */
const LASTING_MS = 2000;

/** Whether recorded calls have been waiting for the store for a while. */
export function useIsBehind(): boolean {
  const client = useQueryClient();
  const isBehind = behind.use();
  useEffect(() => {
    if (!isBehind) return;
    const askAgain = (): unknown => client.refetchQueries({ queryKey: CONVERSATIONS_KEY }, { cancelRefetch: false });
    const timer = setInterval(askAgain, ASK_AGAIN_MS);
    return () => clearInterval(timer);
  }, [client, isBehind]);
  return useSettled(isBehind, LASTING_MS) && isBehind;
}
