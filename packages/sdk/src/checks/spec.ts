import { dirname, isAbsolute, join } from "node:path";
import { Severity } from "@context-lab/analysis";
import { parseInput, UserError } from "@context-lab/core";
import { YamlFile } from "@context-lab/files";
import { z } from "zod";
import { CheckOptions, type CheckPlan } from "./shapes.ts";
import { readTextFile } from "./text-file.ts";

const { expect, expectFile, never, maxTokens, maxCost, ignore } = CheckOptions.shape;
const KEYS = "expect, expect-file, never, max-tokens, max-cost, ignore and fail-on";
const TEXT_KEYS = ["expect", "never", "expect-file", "expectFile"] as const;

/** A key is spelt as its flag is, or as in the library. */
const Spec = z.strictObject(
  {
    ...{ expect, never, ignore },
    ...{ expectFile, maxTokens, maxCost, failOn: Severity.optional() },
    ...{ "expect-file": expectFile, "max-tokens": maxTokens, "max-cost": maxCost, "fail-on": Severity.optional() },
  },
  {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `There is no key ${issue.keys.join(" or ")}. The keys are ${KEYS}`
        : `It must be a map with some of the keys ${KEYS}`,
  },
);

type SpecPlan = Omit<CheckPlan, "failOn"> & { failOn: Severity[] };

async function readSpec(path: string): Promise<SpecPlan> {
  const what = `The spec ${path}`;
  const file = new YamlFile(await readTextFile(path, "The spec"), what, TEXT_KEYS);
  const spec = file.parse(Spec);
  const keys = file.keysAt([]) as (keyof typeof spec)[];
  if (keys.length === 0) throw new UserError("invalid-input", `${what} is empty. Its keys are ${KEYS}.`);
  for (const key of keys)
    if (key !== "ignore" && spec[key]?.length === 0) throw file.refusal([key], "is empty, and so would assert nothing");
  for (const key of TEXT_KEYS) {
    const cut = [[key], ...spec[key].map((_, at) => [key, at])].find((place) => file.isCutByComment(place));
    if (cut) throw file.refusal(cut, "has a # that YAML reads as the start of a comment. Put the text in quotes");
  }
  return {
    expect: spec.expect,
    expectFile: [...spec.expectFile, ...spec["expect-file"]].map((each) =>
      isAbsolute(each) ? each : join(dirname(path), each),
    ),
    never: spec.never,
    maxTokens: [...spec.maxTokens, ...spec["max-tokens"]],
    maxCost: [...spec.maxCost, ...spec["max-cost"]],
    ignore: spec.ignore,
    failOn: [spec.failOn, spec["fail-on"]].filter((each) => each !== undefined),
  };
}

/** The assertions of some YAML files, and then those of `options`. Its `failOn` wins, and otherwise the strictest does. */
export async function withSpecs(paths: readonly string[], options: CheckOptions): Promise<CheckPlan> {
  const specs: SpecPlan[] = [];
  for (const path of paths) specs.push(await readSpec(path));
  const given = parseInput(CheckOptions, options, "The check");
  const all = [...specs, given];
  const strictest = Severity.options.findLast((severity) => specs.some(({ failOn }) => failOn.includes(severity)));
  return {
    expect: all.flatMap((each) => each.expect),
    expectFile: all.flatMap((each) => each.expectFile),
    never: all.flatMap((each) => each.never),
    maxTokens: all.flatMap((each) => each.maxTokens),
    maxCost: all.flatMap((each) => each.maxCost),
    ignore: all.flatMap((each) => each.ignore),
    failOn: options.failOn ?? strictest ?? given.failOn,
  };
}
