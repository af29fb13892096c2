import { Finding, type FindingKind, Loss, Outcome, SEVERITIES, Severity } from "@context-lab/analysis";
import { LIMITS } from "@context-lab/core";
import { z } from "zod";

const KINDS = Object.keys(SEVERITIES) as FindingKind[];
const TEXT = "must be a text. In YAML, put it in quotes";
const TOKENS = "must be a whole number of tokens above 0, such as 100000";
const DOLLARS = "must be a number of US dollars, such as 0.50";

/** The value of each key that can be repeated. An empty text is valid here, and fails as an assertion. */
export const CHECK_VALUES = {
  expect: z.string(TEXT).max(LIMITS.soughtChars),
  expectFile: z.string(TEXT).min(1, "is empty; give the path of a rule file"),
  never: z.string(TEXT),
  maxTokens: z.int(TOKENS).min(1, TOKENS),
  maxCost: z.number(DOLLARS).min(0, DOLLARS),
  ignore: z.enum(KINDS, `is no kind of finding. The kinds are ${KINDS.toSorted().join(", ")}`),
};

/** A union of a value and a list would lose the message that says what is wrong with it. */
export function oneOrMore<T>(value: z.ZodType<T>): z.ZodDefault<z.ZodType<T[], T | readonly T[]>> {
  return z
    .custom<T | readonly T[]>()
    .transform((given, context) => {
      const isList = Array.isArray(given);
      return (isList ? given : [given]).flatMap((each, at) => {
        const { data, error } = value.safeParse(each);
        for (const { message } of error?.issues ?? [])
          context.addIssue({ code: "custom", message, path: isList ? [at] : [] });
        return data === undefined ? [] : [data];
      });
    })
    .default([]);
}

export const CheckOptions = z.strictObject({
  expect: oneOrMore(CHECK_VALUES.expect),
  expectFile: oneOrMore(CHECK_VALUES.expectFile),
  never: oneOrMore(CHECK_VALUES.never),
  maxTokens: oneOrMore(CHECK_VALUES.maxTokens),
  maxCost: oneOrMore(CHECK_VALUES.maxCost),
  ignore: oneOrMore(CHECK_VALUES.ignore),
  /** The mildest finding that fails. */
  failOn: Severity.default("error"),
});
export type CheckOptions = z.input<typeof CheckOptions>;
export type CheckPlan = z.output<typeof CheckOptions>;

export const Assertion = Outcome.extend({
  kind: z.enum(["expect", "expect-file", "never", "max-tokens", "max-cost"]),
  /** What was asked, in a few words. A `never` goes by its number, since its text may be a secret. */
  name: z.string(),
  ok: z.boolean(),
  /** Null where the store has no conversation. */
  conversation: z.string().nullable(),
});
export type Assertion = z.infer<typeof Assertion>;

export const CheckedConversation = z.object({
  id: z.string(),
  title: z.string(),
  /** How many things its requests lost, and the most telling of them. A loss fails nothing unless it is expected. */
  lost: z.int(),
  losses: z.array(Loss.pick({ kind: true, text: true, request: true })),
});
export type CheckedConversation = z.infer<typeof CheckedConversation>;

export const CheckResult = z.object({
  /** Every assertion has passed, and every finding is milder than `failOn`. */
  ok: z.boolean(),
  assertions: z.array(Assertion),
  /** The findings, but for those of an ignored kind, which `ignored` counts. */
  items: z.array(Finding),
  ignored: z.int(),
  failOn: Severity,
  conversations: z.array(CheckedConversation),
});
export type CheckResult = z.infer<typeof CheckResult>;

export function failsOn(failOn: Severity, { severity }: Finding): boolean {
  return Severity.options.indexOf(severity) <= Severity.options.indexOf(failOn);
}

export function findingsOf({ items }: CheckResult, conversation: string): Finding[] {
  return items.filter(({ link }) => link.startsWith(`/c/${conversation}?`));
}
