import { projectName } from "@context-lab/analysis";
import type { Conversation } from "@context-lab/core";
import type { ReactNode } from "react";
import { useReply } from "../data/use-route.ts";
import { durationWords } from "../ui/words.ts";

/** The agent, the project and the duration, where they are known. A lab has none, and a transcript has no times. */
export function ConversationFacts({ conversation }: { conversation: Conversation }): ReactNode {
  const { id, origin, agent, project, activeAt = "" } = conversation;
  const hasTimes = origin === "capture" || agent !== undefined;
  // A conversation from a log is made some way into it, so only its first event says when it began.
  const { data } = useReply("listEvents", { id, query: { limit: 1 } }, { enabled: hasTimes && activeAt !== "" });
  const ms = Date.parse(activeAt) - Date.parse(data?.items[0]?.at ?? "");
  const facts = [agent, project && projectName(project), ms >= 1000 && durationWords(ms)].filter(Boolean);
  if (facts.length === 0) return null;
  return (
    <span className="clip muted conversation-facts" title={project}>
      {facts.join(" · ")}
    </span>
  );
}
