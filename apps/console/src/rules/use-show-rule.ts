import { consolePath } from "@context-lab/analysis";
import { LIMITS } from "@context-lab/core";
import { useNavigate } from "react-router";
import { useScreen } from "../conversation/screen.ts";

/** Gives the function that opens a request, here or in a sub-agent, with a rule traced. */
export function useShowRule(): (conversation: string, request: string | undefined, rule: string) => void {
  const { conversation: shown, go } = useScreen();
  const navigate = useNavigate();
  return (conversation, request, rule) => {
    const q = rule.slice(0, LIMITS.soughtChars);
    if (conversation === shown.id) go({ q, ...(request && { request, preview: null, against: null }) });
    else navigate(consolePath(conversation, { request, q }));
  };
}
