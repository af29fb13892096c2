import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { excerpt, messageOf, UserError } from "@context-lab/core";
import { type ContextLab, catchUp, explainDiskFault, QUESTIONS, type Questions, QuoteMasker } from "@context-lab/sdk";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { say } from "../output.ts";
import { plain } from "../text/layout.ts";
import { pageOfText, placeOf } from "./pages.ts";
import { TOOLS } from "./tools.ts";

const INSTRUCTIONS =
  "Context Lab holds recordings of what models were sent, and may hold this session's. After a compaction, or when the user " +
  "refers to something that you cannot see, call show to learn what was lost, or search to find it. Several sessions may " +
  "be recorded at once, so check that an answer's title is yours. Secrets appear as [redacted N].";
const READ_ONLY = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };
const BEHIND = "Another process keeps the store locked, so the latest calls may be missing.";

type ToolName = keyof Questions;

function textResult(lines: readonly (string | false | undefined)[]): CallToolResult {
  return { content: [{ type: "text", text: lines.filter(Boolean).join("\n") }] };
}

async function answer<Name extends ToolName>(
  lab: ContextLab,
  masker: QuoteMasker,
  name: Name,
  question: Questions[Name],
): Promise<CallToolResult> {
  const place = placeOf(question.cursor);
  const isCurrent = await catchUp(lab);
  const { lines, quoted, next = null, hint } = await TOOLS[name].answer(lab, question, place.after);
  // Secrets are masked before the text is cut into pages, since a cut could part one.
  const { page, cursor } = pageOfText(await masker.mask(lines.map(plain).join("\n"), quoted), place, next);
  return textResult([
    page,
    !isCurrent && BEHIND,
    hint,
    cursor && `There is more. Repeat the call with cursor "${cursor}".`,
  ]);
}

/** An error may quote stored text too, as that of an ambiguous prefix quotes titles. */
async function failure(lab: ContextLab, masker: QuoteMasker, thrown: unknown): Promise<CallToolResult> {
  const error = explainDiskFault(thrown);
  if (!(error instanceof UserError)) lab.report(error);
  const message = messageOf(error);
  const { page } = pageOfText(
    await masker.mask(message, { titles: message.match(/\bc_\w+/g) ?? [] }),
    { line: 0 },
    null,
  );
  return {
    ...textResult([error instanceof UserError ? "The call failed:" : "Context Lab hit a bug:", page]),
    isError: true,
  };
}

/** `idle` resolves once no call is under way. */
export function createMcpServer(lab: ContextLab): { server: McpServer; idle(): Promise<unknown> } {
  const server = new McpServer({ name: "context-lab", version: lab.version }, { instructions: INSTRUCTIONS });
  const masker = new QuoteMasker(lab);
  const underWay = new Set<Promise<CallToolResult>>();
  for (const name of Object.keys(TOOLS) as ToolName[]) {
    const { title, description } = TOOLS[name];
    const config = { title, description, inputSchema: QUESTIONS[name], annotations: READ_ONLY };
    server.registerTool(name, config, (question: Questions[ToolName]) => {
      const call = answer(lab, masker, name, question).catch((error: unknown) => failure(lab, masker, error));
      underWay.add(call);
      return call.finally(() => underWay.delete(call));
    });
  }
  return { server, idle: () => Promise.allSettled(underWay) };
}

/** Serves until the input closes. A script may close it right after its last question, which is still answered. */
export async function serveOnStdio(lab: ContextLab): Promise<void> {
  const { server, idle } = createMcpServer(lab);
  const ended = new Promise<void>((resolve) => {
    process.stdin.once("end", resolve).once("close", resolve);
    server.server.onclose = resolve;
  });
  server.server.onerror = (error) => say(`A message could not be read or sent: ${excerpt(error.message, 200)}`);
  await server.connect(new StdioServerTransport());
  await ended;
  // The library takes some steps of its own before it calls a tool, and again before it sends the answer.
  await yieldToEventLoop();
  await idle();
  await yieldToEventLoop();
  await server.close();
  process.stdin.destroy();
}
