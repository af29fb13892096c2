import { figure, plural } from "@context-lab/core";
import type { ReactNode } from "react";
import { asksModel, recalls } from "../conversation/draft.ts";
import { type Screen, useScreen } from "../conversation/screen.ts";
import { FIXTURE } from "../data/models.ts";
import { useWaits } from "../data/waits.ts";
import { useNoWorkerWords, useQueueState } from "../data/workers.ts";

const LATE_SIGNAL = "No turn was running when the last message came. It waits, and goes with your next prompt.";

function planOf({ conversation, ticks, prompt }: Screen): string {
  const { policy, without } = ticks.draft;
  const byModel = asksModel(policy) && prompt.model !== FIXTURE;
  return [
    `Next request's history: ${figure(ticks.turns.size)} of ${plural(conversation.turns, "turn")} · ${figure(ticks.tokens)} tok`,
    without.length > 0 ? `, without ${plural(without.length, "step")}` : "",
    recalls(policy) ? ", and what is retrieved or summarised" : "",
    byModel ? `. ${prompt.model} is called for the summary first.` : "",
  ].join("");
}

/** One line on what Send would do, or on what the last one is waiting for. */
export function ComposerStatus({ isSending }: { isSending: boolean }): ReactNode {
  const screen = useScreen();
  const { conversation, turns, rounds, sideCalls, ticks } = screen;
  const running = turns.at(-1)?.status === "running";
  const worker = turns.at(-1)?.worker;
  // A lab's turn has begun without a worker.
  const hasBegun = worker !== undefined || rounds.at(-1)?.turn === conversation.turns;
  const queue = useQueueState(running && !hasBegun);
  const noWorker = useNoWorkerWords(queue === "no-worker");
  // Between two attempts no request is open, and a worker's calls are not among the server's waits.
  const summary =
    useWaits(conversation.id).find(({ purpose }) => purpose === "summary") ??
    sideCalls.find(({ purpose, status }) => purpose === "summary" && status === "saved");

  const status = (): { text: string; isProblem?: boolean } => {
    if (summary && (isSending || running)) return { text: `Waiting for ${summary.model} to write the summary…` };
    if (running && queue === "no-worker")
      return { text: `Turn ${conversation.turns} is waiting: ${noWorker}`, isProblem: true };
    if (running && queue === "busy") return { text: `Turn ${conversation.turns} is waiting for a worker…` };
    if (running) return { text: `Turn ${conversation.turns} is running${worker ? ` on ${worker}` : ""}…` };
    if (ticks.purpose === "replay") return { text: "These ticks are for a replay. Type, and Send's own come back." };
    if (ticks.problem) return { text: ticks.problem, isProblem: true };
    const late = turns.at(-1)?.status === "waiting" ? `${LATE_SIGNAL} ` : "";
    return { text: late + planOf(screen) };
  };
  const { text, isProblem } = status();
  return (
    <p className={isProblem ? "problem" : "muted"} role="status">
      {text}
    </p>
  );
}
