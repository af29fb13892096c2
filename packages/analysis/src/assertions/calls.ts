import { allPages, excerpt, type RequestSummary } from "@context-lab/core";
import type { Diagnoser } from "../conversation/diagnoses.ts";
import type { Diagnosis } from "../conversation/diagnosis.ts";

/** A conversation, or a sub-agent or side job below it. */
export interface Member {
  diagnosis: Diagnosis;
  /** All that its agent sent, with failed calls and side calls. A person asked for the replays, so they are left out. */
  calls: RequestSummary[];
  /** What a sentence calls one of these. */
  nameOf(call: RequestSummary): string;
}

export async function membersWithCalls({ store, diagnoses }: Diagnoser, conversation: string): Promise<Member[]> {
  const top = diagnoses.memo(conversation);
  const members: Member[] = [];
  for (const child of [null, ...(await store.subAgentsOf(conversation))]) {
    const diagnosis = child ? top.child(child.id) : top;
    const calls = await allPages((after) => store.listRequests(diagnosis.id, { after }));
    const kind = child?.parent?.kind === "side-job" ? "side job" : "sub-agent";
    const owner = child ? ` of the ${kind} “${excerpt(child.title, 40)}”` : "";
    const nameOf = (call: RequestSummary): string =>
      call.purpose === "round"
        ? `request ${calls.filter(({ purpose }) => purpose === "round").indexOf(call) + 1}${owner}`
        : `a ${call.purpose} call${owner}`;
    members.push({ diagnosis, calls, nameOf });
  }
  return members;
}
