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
  /** More flags for `serve`. */
  flags = [];

  private args(...args) {
    return [process.env.CONTEXT_LAB_BIN, ...args, "--json", "--data", join(this.folder, "data")];
  }

  /** A restart keeps the port. */
  async start() {
    const port = this.url ? new URL(this.url).port : "0";
    this.server = spawn(process.execPath, this.args("serve", "--no-open", "--port", port, ...this.flags), {
      env: { ...process.env, ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "" },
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

  /** One call through the proxy to the fixture, as an agent would make it. */
  async proxied(path, body) {
    return (
      await fetch(`${this.url}/proxy/fixture/v1${path}`, {
        method: "POST",
        body: typeof body === "string" ? body : JSON.stringify(body),
      })
    ).json();
  }

  /** An agent on OpenAI Chat that sends only its last `window` turns. */
  async agent(prompts, window) {
    const turns = [];
    for (const content of prompts) {
      const asked = { role: "user", content };
      const messages = [{ role: "system", content: "Be brief." }, ...turns.slice(-window).flat(), asked];
      const { choices } = await this.proxied("/chat/completions", { model: "small", messages });
      turns.push([asked, choices[0].message]);
    }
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
