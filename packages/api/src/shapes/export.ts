import { SoughtText } from "@context-lab/analysis";
import { z } from "zod";

export const EXPORT_FORMATS = ["html", "json", "md", "har"] as const;
export const ExportFormat = z.enum(EXPORT_FORMATS);
export type ExportFormat = z.infer<typeof ExportFormat>;

export const RedactionInput = z.strictObject({
  /** Regular expressions. Whatever one matches is redacted wherever it stands. */
  patterns: z.array(z.string().min(1).max(1000)).max(100).optional(),
  /** A text whose trace the report gives, and on which the page opens. It is searched like all else that is written. */
  trace: SoughtText.optional(),
});
export type RedactionInput = z.infer<typeof RedactionInput>;

export const ExportInput = RedactionInput.extend({
  format: ExportFormat,
  /** The ids of found secrets that are to stay, or true for all of them. Patterns still apply. */
  keep: z.union([z.array(z.string()), z.boolean()]).optional(),
});
export type ExportInput = z.infer<typeof ExportInput>;

export const ExportManyInput = ExportInput.omit({ trace: true }).extend({ ids: z.array(z.string()).min(1) });
export type ExportManyInput = z.infer<typeof ExportManyInput>;

/** One distinct text that an export would redact, or a file that it would leave out because it cannot be searched. */
export const Redaction = z.object({
  id: z.string(),
  kind: z.string(),
  /** Whether one of the user's patterns matched it. */
  byPattern: z.boolean(),
  /** Its ends, with its middle hidden. */
  masked: z.string(),
  /** Where it was first seen, and the text just before it. */
  place: z.string(),
  before: z.string(),
});
export type Redaction = z.infer<typeof Redaction>;

export const RedactionReview = z.object({
  items: z.array(Redaction),
  /** Guessed children and files with a secret that are left out, patterns that match nothing, and unsearched content. */
  warnings: z.array(z.string()),
});
export type RedactionReview = z.infer<typeof RedactionReview>;

/** A review ends after `searching`. `done` and `total` count the events and requests of that stage. */
export const ExportProgress = z.object({
  conversation: z.string(),
  stage: z.enum(["reading", "searching", "redacting", "writing"]),
  done: z.int(),
  total: z.int(),
});
export type ExportProgress = z.infer<typeof ExportProgress>;

const STAGES: Record<ExportProgress["stage"], string> = {
  reading: "Reading the conversation",
  searching: "Looking for secrets",
  redacting: "Redacting",
  writing: "Writing the file",
};

export function exportStatus({ stage, done, total }: Omit<ExportProgress, "conversation">): string {
  return total > 0 ? `${STAGES[stage]}: ${Math.floor((100 * done) / total)}%` : `${STAGES[stage]}…`;
}
