import { readdir, readFile } from "node:fs/promises";
import { basename, extname, join } from "node:path";
import { SoughtText, TraceVerdict } from "@context-lab/analysis";
import { type LabInfo, SignalInput, TurnInput } from "@context-lab/api";
import {
  decodeText,
  excerpt,
  LIMITS,
  messageOf,
  Selection,
  Title,
  TourTarget,
  TurnDecision,
  TurnStatus,
  UserError,
} from "@context-lab/core";
import { parseYaml } from "@context-lab/files";
import { z } from "zod";

const texts = z.array(z.string().min(1));

const share = z.number().min(0).max(1);

/** What one round's request shows. */
const RoundExpectation = z.strictObject({
  /** Exactly these paths, and exactly these refs. */
  local: z.array(z.string()).optional(),
  remote: z.array(z.string()).optional(),
  liveHas: texts.optional(),
  liveLacks: texts.optional(),
  /** Each stands exactly once in the whole request. */
  once: texts.optional(),
});
export type RoundExpectation = z.infer<typeof RoundExpectation>;

export const Expectation = z.strictObject({
  answer: z.string().optional(),
  answerHas: texts.optional(),
  status: TurnStatus.optional(),
  /** These two look at the decoded text of the step's last request. */
  requestHas: texts.optional(),
  requestLacks: texts.optional(),
  historyHas: texts.optional(),
  /** Each call of the turn, in order, as "TOOL ok" or "TOOL failed". */
  calls: z.array(z.string()).optional(),
  rounds: z.record(z.string().regex(/^\d+$/), RoundExpectation).optional(),
  /** Over the whole conversation so far. */
  cacheReuse: z.strictObject({ atLeast: share.optional(), atMost: share.optional() }).optional(),
  turns: z.record(z.string().regex(/^\d+$/), TurnDecision.shape.state).optional(),
  /** Of a trace: its verdict on the request, the number of the round at which the text dropped out, and its sentence. */
  verdict: TraceVerdict.optional(),
  droppedAt: z.int().optional(),
  reasonHas: texts.optional(),
  /** The turns that a bisect finds. */
  needs: z.array(z.int()).optional(),
});
export type Expectation = z.infer<typeof Expectation>;

export const LabStep = z
  .strictObject({
    /** One line of narration. */
    say: z.string().trim().min(1).max(LIMITS.noteChars),
    /** A name by which a later step can refer to this step's last request. */
    as: z.string().optional(),
    /** Moves on to another conversation, with this label. */
    conversation: z.string().max(60).optional(),
    send: TurnInput.optional(),
    /** Sent in order once the turn is in a call of `wait`. */
    signals: z.array(SignalInput).optional(),
    /** Sent before the turn starts. */
    signalsBefore: z.array(SignalInput).optional(),
    replay: z.strictObject({ of: z.string(), selection: Selection.optional() }).optional(),
    inspect: z.string().optional(),
    /** With `putBack`, the trace's remedy is replayed. */
    trace: z.strictObject({ of: z.string(), text: SoughtText, putBack: z.boolean().optional() }).optional(),
    bisect: z.strictObject({ of: z.string(), answerHas: SoughtText }).optional(),
    /** The round that shows this step best. The default is its last. */
    round: z.int().min(1).optional(),
    /** What the tour highlights, in place of what follows from the action and the expectations. */
    point: z.array(TourTarget).min(1).optional(),
    /** The console opens on this step. The default is the last. */
    highlight: z.boolean().optional(),
    expect: Expectation.refine((expect) => Object.keys(expect).length > 0, "must expect something"),
  })
  .refine(
    ({ send, replay, inspect, trace, bisect }) => [send, replay, inspect, trace, bisect].filter(Boolean).length === 1,
    "needs one of send, replay, inspect, trace and bisect",
  );
export type LabStep = z.infer<typeof LabStep>;

/** The name of the earlier step that a step is about. */
export function subjectOf({ replay, trace, bisect, inspect }: LabStep): string | undefined {
  return (replay ?? trace ?? bisect)?.of ?? inspect;
}

function isZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

const LabFile = z
  .strictObject({
    title: Title,
    summary: z.string(),
    /** The tab of the console's drawer to open on. `cache` is the Cost tab, which has the cache's plots. */
    opens: z.enum(["cache", "cost", "lost", "findings", "grid"]).optional(),
    clock: z.strictObject({
      start: z.iso.datetime(),
      zone: z.string().refine(isZone, "must be a time zone, such as UTC or Europe/Paris"),
    }),
    steps: z.array(LabStep).min(1),
  })
  .superRefine(({ steps }, context) => {
    for (const [index, own] of steps.entries()) {
      const name = subjectOf(own);
      if (name === undefined || steps.slice(0, index).some((step) => step.as === name)) continue;
      context.addIssue({ code: "custom", path: ["steps", index], message: `no earlier step has "as: ${name}"` });
    }
  });
export type Lab = z.infer<typeof LabFile> & { name: string };

export function parseLab(name: string, text: string): Lab {
  return { name, ...parseYaml(LabFile, text, `The lab ${name}`) };
}

/** The labs that come with the product. */
export async function loadLabs(fixturesFolder: string): Promise<Lab[]> {
  const folder = join(fixturesFolder, "labs");
  const files = (await readdir(folder)).filter((file) => file.endsWith(".yaml")).sort();
  return Promise.all(
    files.map(async (file) => parseLab(basename(file, ".yaml"), await readFile(join(folder, file), "utf8"))),
  );
}

export async function findLab(fixturesFolder: string, name: string): Promise<Lab> {
  const labs = await loadLabs(fixturesFolder);
  const lab = labs.find((candidate) => candidate.name === name);
  if (lab) return lab;
  throw new UserError(
    "not-found",
    `No lab is named "${excerpt(name, 60)}". The labs are: ${labs.map((each) => each.name).join(", ")}.`,
  );
}

/** A lab's name has neither a folder nor an extension, so a file can never hide a bundled lab. */
export function isLabPath(name: string): boolean {
  return /[/\\]|\.(ya?ml|json)$/i.test(name);
}

/** For the command line only: the API must not read a path that a client names. */
export async function openLab(fixturesFolder: string, nameOrPath: string): Promise<Lab> {
  if (!isLabPath(nameOrPath)) return findLab(fixturesFolder, nameOrPath);
  const text = await readFile(nameOrPath)
    .then(decodeText)
    .catch((error: unknown) => {
      throw new UserError(
        "not-found",
        `The lab file ${nameOrPath} cannot be read (${messageOf(error)}). Give the path of a YAML file, or a name from \`context-lab lab list\`.`,
      );
    });
  return parseLab(basename(nameOrPath, extname(nameOrPath)), text);
}

export function labInfo({ name, title, summary, steps }: Lab): LabInfo {
  return { name, title, summary, steps: steps.length };
}
