import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

/** The built command, serving a store of its own. */
export class Product {
  folder = mkdtempSync(join(tmpdir(), "context-lab-e2e-"));
  url = "";
  private server;

  private args(...args) {
    return [process.env.CONTEXT_LAB_BIN, ...args, "--json", "--data", join(this.folder, "data")];
  }

  /** A restart keeps the port. */
  async start() {
    const port = this.url ? new URL(this.url).port : "0";
    this.server = spawn(process.execPath, this.args("serve", "--no-open", "--port", port), {
      stdio: ["ignore", "pipe", "inherit"],
    });
    const [line] = await once(this.server.stdout, "data");
    this.url = JSON.parse(line).url;
  }

  async stop(signal = "SIGTERM") {
    if (this.server.exitCode !== null || this.server.signalCode !== null) return;
    this.server.kill(signal);
    await once(this.server, "exit");
  }

  async command(...args) {
    return JSON.parse((await promisify(execFile)(process.execPath, this.args(...args))).stdout);
  }

  async api(path, body?) {
    const response = await fetch(`${this.url}/api${path}`, body && { method: "POST", body: JSON.stringify(body) });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  /** A conversation with one turn for each prompt. */
  async conversation(...prompts) {
    const { id } = await this.api("/conversations", {});
    for (const text of prompts) await this.api(`/conversations/${id}/turns`, { text });
    return id;
  }

  async dispose() {
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }
}
