import type { Command } from "commander";
import { type SharedOptions, withLab } from "../options.ts";

async function serveMcp(options: SharedOptions): Promise<void> {
  // No other command should pay for loading the protocol's library.
  const { serveOnStdio } = await import("../mcp/server.ts");
  // Each call recovers for itself, so a lock that another process holds does not keep the server from starting.
  await withLab({ ...options, recovers: false }, serveOnStdio);
}

export function addMcpCommand(program: Command): void {
  program
    .command("mcp")
    .summary("let a coding agent ask what it has forgotten")
    .description("answer a coding agent's questions as a read-only MCP server, on standard input and output")
    .action(serveMcp);
}
