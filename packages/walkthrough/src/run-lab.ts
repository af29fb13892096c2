import { blockText, type LabReport, type LabResult, withText } from "@context-lab/core";
import { createConversation, frozenClock, openRequest, type Runtime, replay, runTurn } from "@context-lab/runtime";
import { decodeRequest } from "@context-lab/wire";
import { checkStep, type Observation } from "./checks.ts";
import type { Lab, LabStep } from "./lab-file.ts";

/** The lab's clock stands still during a step, and moves on by this much between steps. */
const STEP_MS = 10_000;

type Done = Pick<Observation, "answer" | "status"> & { requests: string[] };

async function act(
  runtime: Runtime,
  conversation: string,
  step: LabStep,
  named: ReadonlyMap<string, Done>,
): Promise<Done> {
  if (step.send) return runTurn(runtime, conversation, step.send);
  const earlier = named.get(step.replay?.of ?? step.inspect ?? "");
  if (!earlier) throw new Error("A lab's names are checked when it is read.");
  if (!step.replay) return earlier;
  const { selection } = step.replay;
  const { request, answer } = await replay(runtime, earlier.requests.at(-1) ?? "", { selection });
  return { answer, status: answer === null ? "failed" : "completed", requests: [request] };
}

async function observe(
  runtime: Runtime,
  conversation: string,
  { answer, status, requests }: Done,
): Promise<Observation> {
  const { summary, body, derivation } = await openRequest(runtime, requests.at(-1) ?? "");
  const { turns } = await runtime.store.getConversation(conversation);
  const events = await runtime.store.history(conversation).eventsOfTurns([{ from: 0, to: turns }]);
  return {
    answer,
    status,
    requestText: decodeRequest(summary.format, body).map(blockText).join("\n"),
    historyText: events.map((event) => withText(event).text ?? "").join("\n"),
    turns: derivation.turns,
  };
}

/** Plays a lab into a new conversation, and keeps the report with it. The same lab always gives the same bytes. */
export async function runLab(base: Runtime, lab: Lab): Promise<{ result: LabResult; report: LabReport }> {
  const { id } = await createConversation(base, lab.title);
  const named = new Map<string, Done>();
  const requests = new Set<string>();
  const steps: LabReport["steps"] = [];
  for (const [index, step] of lab.steps.entries()) {
    const runtime = {
      ...base,
      clock: frozenClock(new Date(Date.parse(lab.clock.start) + index * STEP_MS), lab.clock.zone),
    };
    const done = await act(runtime, id, step, named);
    if (step.as) named.set(step.as, done);
    for (const request of done.requests) requests.add(request);
    steps.push({
      say: step.say,
      request: done.requests.at(-1) ?? null,
      checks: checkStep(step.expect, await observe(runtime, id, done)),
    });
  }

  const failures = steps.flatMap(({ checks }, index) =>
    checks
      .filter(({ ok }) => !ok)
      .map(
        ({ expected, found }) => `step ${index + 1}: expected that ${expected}${found ? `, but found “${found}”` : ""}`,
      ),
  );
  const report: LabReport = { name: lab.name, ok: failures.length === 0, steps };
  await base.store.write(id, (writer) => writer.setLabReport(report));
  const hashed = await Promise.all(
    [...requests].map(async (request) => ({
      id: request,
      sha256: (await base.store.getRequest(request)).summary.sha256 ?? "",
    })),
  );
  return { result: { ok: report.ok, conversations: [id], requests: hashed, failures }, report };
}
