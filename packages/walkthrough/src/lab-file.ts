import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import {
  excerpt,
  type LabInfo,
  messageOf,
  parseInput,
  Selection,
  Title,
  TurnDecision,
  TurnInput,
  TurnStatus,
  UserError,
} from "@context-lab/core";
import { parse } from "yaml";
import { z } from "zod";

const texts = z.array(z.string().min(1));

export const Expectation = z.strictObject({
  answer: z.string().optional(),
  answerHas: texts.optional(),
  status: TurnStatus.optional(),
  /** These two look at the decoded text of the step's last request. */
  requestHas: texts.optional(),
  requestLacks: texts.optional(),
  historyHas: texts.optional(),
  turns: z.record(z.string().regex(/^\d+$/), TurnDecision.shape.state).optional(),
});
export type Expectation = z.infer<typeof Expectation>;

export const LabStep = z
  .strictObject({
    /** One line of narration. */
    say: z.string().min(1),
    /** A name by which a later step can refer to this step's last request. */
    as: z.string().optional(),
    send: TurnInput.optional(),
    replay: z.strictObject({ of: z.string(), selection: Selection.optional() }).optional(),
    inspect: z.string().optional(),
    expect: Expectation.refine((expect) => Object.keys(expect).length > 0, "must expect something"),
  })
  .refine(
    ({ send, replay, inspect }) => [send, replay, inspect].filter(Boolean).length === 1,
    "needs one of send, replay and inspect",
  );
export type LabStep = z.infer<typeof LabStep>;

const LabFile = z
  .strictObject({
    title: Title,
    summary: z.string(),
    clock: z.strictObject({ start: z.iso.datetime(), zone: z.string() }),
    steps: z.array(LabStep).min(1),
  })
  .superRefine(({ steps }, context) => {
    for (const [index, { replay, inspect }] of steps.entries()) {
      const name = replay?.of ?? inspect;
      if (name === undefined || steps.slice(0, index).some((step) => step.as === name)) continue;
      context.addIssue({ code: "custom", path: ["steps", index], message: `no earlier step has "as: ${name}"` });
    }
  });
export type Lab = z.infer<typeof LabFile> & { name: string };

export function parseLab(name: string, text: string): Lab {
  let value: unknown;
  try {
    value = parse(text);
  } catch (error) {
    throw new UserError("invalid-input", `The lab ${name} is not valid YAML: ${messageOf(error).split("\n")[0]}`);
  }
  return { name, ...parseInput(LabFile, value, `The lab ${name}`) };
}

export async function loadLabs(folder: string): Promise<Lab[]> {
  const files = (await readdir(folder)).filter((file) => file.endsWith(".yaml")).sort();
  return Promise.all(
    files.map(async (file) => parseLab(basename(file, ".yaml"), await readFile(join(folder, file), "utf8"))),
  );
}

export async function findLab(folder: string, name: string): Promise<Lab> {
  const labs = await loadLabs(folder);
  const lab = labs.find((candidate) => candidate.name === name);
  if (lab) return lab;
  throw new UserError(
    "not-found",
    `No lab is named "${excerpt(name, 60)}". The labs are: ${labs.map((each) => each.name).join(", ")}.`,
  );
}

export function labInfo({ name, title, summary, steps }: Lab): LabInfo {
  return { name, title, summary, steps: steps.length };
}
