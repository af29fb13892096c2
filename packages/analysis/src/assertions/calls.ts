import { allPages, excerpt, type RequestSummary } from "@context-lab/core";
import { toolUse } from "@context-lab/profiles";
import type { Diagnoser } from "../conversation/diagnoses.ts";
import type { Diagnosis } from "../conversation/diagnosis.ts";

import { callOf } from "../losses/results.ts";

/** A conversation, or a sub-agent or side job below it. */
export interface Member {
  diagnosis: Diagnosis;
  /** All that its agent sent, with failed calls and side calls. A person asked for the replays, so they are left out. */
  calls: RequestSummary[];
  /** Its log shows that it started a sub-agent, and the store has none: the file of that sub-agent was not imported. */
  lacksSubAgent: boolean;
  /** What a sentence calls one of these. */
  nameOf(call: RequestSummary): string;
}

export const NO_SUB_AGENT = "the log starts a sub-agent whose own log was not imported";

async function startsSubAgent(diagnosis: Diagnosis): Promise<boolean> {
  await diagnosis.sight();
  return (await diagnosis.events.all()).some((event) => {
    const call = event.type === "tool.result" && event.ok ? callOf(event, diagnosis.events.at) : undefined;
    return call !== undefined && toolUse(call).action === "agent";
  });
}

export async function membersWithCalls({ store, diagnoses }: Diagnoser, conversation: string): Promise<Member[]> {
  const top = diagnoses.memo(conversation);
  const members: Member[] = [];
  const below = await store.subAgentsOf(conversation);
  for (const child of [null, ...below]) {
    const diagnosis = child ? top.child(child.id) : top;
    const calls = await allPages((after) => store.listRequests(diagnosis.id, { after }));
    const kind = child?.parent?.kind === "side-job" ? "side job" : "sub-agent";
    const owner = child ? ` of the ${kind} “${excerpt(child.title, 40)}”` : "";
    const nameOf = (call: RequestSummary): string =>
      call.purpose === "round"
        ? `request ${calls.filter(({ purpose }) => purpose === "round").indexOf(call) + 1}${owner}`
        : `a ${call.purpose} call${owner}`;
    const isLog = calls.some(({ fidelity }) => fidelity !== "exact");
    const hasSubAgent = below.some(({ parent }) => parent?.id === diagnosis.id && parent.kind === "sub-agent");
    const lacksSubAgent = isLog && !hasSubAgent && (await startsSubAgent(diagnosis));
    members.push({ diagnosis, calls, nameOf, lacksSubAgent });
  }
  return members;
}
