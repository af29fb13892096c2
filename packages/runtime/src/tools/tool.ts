import { describeIssues, type ToolDefinition } from "@context-lab/core";
import type { Sandbox } from "@context-lab/workspace";
import { z } from "zod";
import type { Clock } from "../clock.ts";

export interface ToolContext {
  sandbox: Sandbox;
  clock: Clock;
}

/** A failure is a result too, and the turn goes on. */
export interface ToolOutcome {
  ok: boolean;
  text: string;
}

export interface Tool {
  definition: ToolDefinition;
  run(input: unknown, context: ToolContext): Promise<ToolOutcome>;
}

export function defineTool<Input>(spec: {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  run(input: Input, context: ToolContext): Promise<ToolOutcome>;
}): Tool {
  const { name, description, input } = spec;
  const { $schema: _dialect, ...schema } = z.toJSONSchema(input, { io: "input" });
  return {
    definition: { name, description, schema },
    async run(value, context) {
      const parsed = input.safeParse(value);
      if (parsed.success) return spec.run(parsed.data, context);
      return { ok: false, text: `The arguments do not fit ${name}. ${describeIssues(parsed.error)}` };
    },
  };
}
