import { z } from "zod";
import { EventBody, EventStamp, isRef, SignalKind, TurnStatus } from "./events.ts";
import { LIMITS } from "./limits.ts";
import { Format } from "./parts.ts";
import { Layout } from "./present/live-view.ts";
import { Selection } from "./selection.ts";
import { byteSize, toBytes } from "./text.ts";

export const Prompt = z
  .string()
  .refine((text) => text.trim() !== "", "the prompt is empty; type something to send")
  .refine(
    (text) => toBytes(text).length <= LIMITS.promptBytes,
    `a prompt may be at most ${byteSize(LIMITS.promptBytes)}`,
  );

export const AgentName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9-]{0,39}$/, "an agent's name is up to 40 small letters, digits and hyphens");

export const AgentFile = z.object({ name: z.string(), version: z.string(), yaml: z.string().max(LIMITS.agentChars) });
export type AgentFile = z.infer<typeof AgentFile>;

/** A file for the turn's `attachments/`. */
export const Attachment = z
  .strictObject({ name: z.string(), text: z.string().optional(), base64: z.string().optional() })
  .refine(({ text, base64 }) => (text === undefined) !== (base64 === undefined), "give text or base64, and not both");
export type Attachment = z.infer<typeof Attachment>;

export const TurnInput = z.strictObject({
  text: Prompt,
  selection: Selection.optional(),
  model: z.string().optional(),
  format: Format.optional(),
  layout: Layout.partial().optional(),
  /** The default is the agent of the turn before. */
  agent: AgentName.optional(),
  attachments: z.array(Attachment).max(100).optional(),
});
export type TurnInput = z.infer<typeof TurnInput>;

export const TurnResult = z.object({
  turn: z.int(),
  status: TurnStatus,
  /** Null when the turn ended without one; `error` then says why. */
  answer: z.string().nullable(),
  error: z.string().optional(),
  requests: z.array(z.string()),
});
export type TurnResult = z.infer<typeof TurnResult>;

export const SignalInput = z
  .strictObject({
    kind: SignalKind,
    text: z.string().max(LIMITS.signalChars).default(""),
    objectRef: z
      .string()
      .max(1100)
      .refine(
        (ref) => isRef(ref) && ref.isWellFormed() && !/[\p{Cc}\p{Zl}\p{Zp}]/u.test(ref),
        "must be a ref, such as conv:fi:turn_1.files/a.md",
      )
      .optional(),
  })
  .refine(
    ({ kind, text, objectRef }) =>
      kind === "steer" || text.trim() !== "" || (kind === "event" && objectRef !== undefined),
    "the text is empty; only a steer may have none, and then it stops the turn",
  );
export type SignalInput = z.infer<typeof SignalInput>;

export const PublishedFile = z.object({ path: z.string(), oid: z.string(), bytes: z.int() });
export type PublishedFile = z.infer<typeof PublishedFile>;

/** Commits are oldest first. */
export const Project = z.object({
  path: z.string(),
  commits: z.array(z.object({ oid: z.string(), message: z.string(), turn: z.int(), seq: z.int(), at: z.string() })),
});
export type Project = z.infer<typeof Project>;

export const CommitDiff = z.object({
  /** `patch` is a unified diff. It is null for a file that is binary, or that lies past the limit on a diff's size. */
  files: z.array(
    z.object({ path: z.string(), change: z.enum(["added", "removed", "changed"]), patch: z.string().nullable() }),
  ),
});
export type CommitDiff = z.infer<typeof CommitDiff>;

export const ReplayInput = z
  .strictObject({ selection: Selection.optional(), body: z.string().optional(), model: z.string().optional() })
  .refine(({ selection, body }) => !selection || body === undefined, "give a selection or a body, not both");
export type ReplayInput = z.infer<typeof ReplayInput>;

export const ReplayResult = z.object({
  request: z.string(),
  /** Null when the model refused the request; `error` then says why. */
  answer: z.string().nullable(),
  error: z.string().optional(),
});
export type ReplayResult = z.infer<typeof ReplayResult>;

export const ImportResult = z.object({
  conversations: z.array(z.object({ id: z.string(), title: z.string(), turns: z.int() })),
  warnings: z.array(z.string()),
});
export type ImportResult = z.infer<typeof ImportResult>;

export const LabInfo = z.object({ name: z.string(), title: z.string(), summary: z.string(), steps: z.int() });
export type LabInfo = z.infer<typeof LabInfo>;

export const LabResult = z.object({
  ok: z.boolean(),
  conversations: z.array(z.string()),
  requests: z.array(z.object({ id: z.string(), sha256: z.string() })),
  failures: z.array(z.string()),
  /** Where the console opens. */
  opens: z.object({ conversation: z.string(), request: z.string().nullable(), trace: z.string().optional() }),
});
export type LabResult = z.infer<typeof LabResult>;

export const ApiEvent = z
  .intersection(EventBody, EventStamp.extend({ text: z.string().optional() }))
  .meta({ id: "Event" });
export const ErrorReply = z
  .object({ error: z.object({ code: z.string(), message: z.string() }) })
  .meta({ id: "Error" });

/** A log in an agent program's own folder. `name` is its path from there. */
export const FoundLog = z.object({
  program: z.string(),
  path: z.string(),
  name: z.string(),
  bytes: z.int(),
  modifiedAt: z.string(),
});
export type FoundLog = z.infer<typeof FoundLog>;

/** How many of a file's bytes an import has read. */
export const ImportProgress = z.object({ name: z.string(), done: z.int(), total: z.int() });
export type ImportProgress = z.infer<typeof ImportProgress>;

export const WorkerInfo = z.object({ name: z.string(), seenAt: z.string() });
export type WorkerInfo = z.infer<typeof WorkerInfo>;
