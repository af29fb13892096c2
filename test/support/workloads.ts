import { setTimeout as sleep } from "node:timers/promises";
import { sha256 } from "@context-lab/core";
import { expect } from "vitest";
import { ClaudeLog, jsonLines } from "./log-writers.ts";
import { called, reply, said, streamOf } from "./mock-provider.ts";
import { begin, CHAT } from "./proxied.ts";

const PROJECT = "git/projects/shop";
const FILES = 60;
/** Long enough for a kill to land while the model has the call. */
const THINKING_MS = 15;
const SLOWLY = "Answer slowly.";
const SLOW_PIECES = 20;
const MOST_UNSTITCHED = 10;

/** Text that no other name gives, and that hardly compresses. */
export const filler = (name, lines) =>
  Array.from({ length: lines }, (_, line) => sha256(Buffer.from(`${name} ${line}`))).join("\n");

/** Calls that open with this are long enough, and alike enough, to take over the spool's spare files. */
const instructions = (agent) => ({ role: "system", content: filler(agent, 300) });

export async function allItems(api, path) {
  const items = [];
  for (let after = ""; ; ) {
    const { status, body } = await api(`GET ${path}${path.includes("?") ? "&" : "?"}limit=1000${after}`);
    expect(status, path).toBe(200);
    items.push(...body.items);
    if (body.next === null) return items;
    after = `&after=${body.next}`;
  }
}

export async function storedRequests(api) {
  const conversations = await allItems(api, "/api/conversations");
  const lists = await Promise.all(conversations.map(({ id }) => allItems(api, `/api/conversations/${id}/requests`)));
  return lists.flat();
}

/** Streams a reply in pieces that are cut anywhere, with a pause after each. */
async function streamSlowly({ response, number }) {
  const bytes = Buffer.from(streamOf("openai-chat", [said(filler(number, 20))], `m${number}`).join(""));
  const size = Math.ceil(bytes.length / SLOW_PIECES);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (let at = 0; at < bytes.length; at += size) {
    response.write(bytes.subarray(at, at + size));
    await sleep(2);
  }
  response.end();
}

function logOf(name, turns) {
  const log = new ClaudeLog({ sessionId: name });
  for (let turn = 1; turn <= turns; turn++)
    log.turn(turn === 1 ? name : `Prompt ${turn}`, `${name} ${turn}. ${"Noted again. ".repeat(1500)}`);
  return jsonLines(log.records);
}

function transcriptOf(name, turns) {
  const messages = Array.from({ length: turns }, (_, turn) => [
    { role: "user", content: `Prompt ${turn}` },
    { role: "assistant", content: filler(`${name} ${turn}`, 3) },
  ]);
  return JSON.stringify({ messages: messages.flat() });
}

/**
 * Five kinds of work for a server whose upstream `mock` gives `answer`. Whatever the server acknowledges adds to `promises`:
 * a check that must hold from then on. `span(kind)` is called as a piece of work begins, and what it returns as it ends.
 */
export class Workloads {
  promises = [];
  span = (_kind) => () => undefined;
  private count = 0;
  private conversations = {};
  private publishing = null;
  private history = [];
  private relayed = 0;

  /** A prompt to publish takes three rounds: write the files, publish them, answer. */
  answer = (call) => {
    const { publishing } = this;
    if (call.body.includes(SLOWLY)) return void streamSlowly(call);
    if (!publishing || !call.body.includes(publishing.prompt))
      return void setTimeout(reply, THINKING_MS, call, said(`Reply ${call.number}.`));
    const round = ++publishing.round;
    if (round === 1) {
      const code = `for (let n = 0; n < ${FILES}; n++) fs.writeText("${PROJECT}/" + n, ("${publishing.name} " + n).repeat(200))`;
      return reply(call, called("code_run", { code }, `call_${call.number}`));
    }
    if (round === 2) {
      publishing.end = this.span("publish");
      return reply(call, called("react_publish", { path: PROJECT }, `call_${call.number}`));
    }
    // The model has been told of the commit.
    publishing.end();
    publishing.acknowledge();
    return reply(call, said("Done."));
  };

  private async conversation(api, kind) {
    this.conversations[kind] ??= (await api("POST /api/conversations")).body.id;
    return `/api/conversations/${this.conversations[kind]}`;
  }

  private promiseTurn(here, text, { status, body }) {
    expect({ status, body }).toMatchObject({ status: 200, body: { status: "completed" } });
    this.promises.push(async ({ list }) => {
      const events = (await list(`${here}/events`)).filter(({ turn }) => turn === body.turn);
      const texts = events.flatMap(({ parts = [] }) => parts.map((part) => part.text));
      expect(texts).toEqual(expect.arrayContaining([text, body.answer]));
      expect(events.at(-1)).toMatchObject({ type: "turn.closed", status: "completed" });
    });
  }

  async turn(api) {
    const here = await this.conversation(api, "turn");
    const text = filler(`turn ${++this.count}`, 20);
    const end = this.span("turn");
    const sent = await api(`POST ${here}/turns`, { text, model: "mock/m", selection: { turns: [] } });
    end();
    this.promiseTurn(here, text, sent);
  }

  /** The relay never waits for the store, so calls without a pause would pile up by the thousand. A read does wait. */
  private async pace(api) {
    if (++this.relayed % MOST_UNSTITCHED === 0) await api("GET /api/conversations?limit=1");
  }

  async capture(api) {
    await this.pace(api);
    const name = `capture ${++this.count}`;
    this.history = [...(this.history.length < 20 ? this.history : []), { role: "user", content: filler(name, 40) }];
    const body = JSON.stringify({
      model: "m",
      messages: [instructions("capture"), ...this.history],
      stream: this.count % 2 === 0,
    });
    const end = this.span("capture");
    const { status, bytes } = await api(`POST ${CHAT}`, body);
    end();
    expect(status).toBe(200);
    this.history.push({ role: "assistant", content: `Reply ${/"id":"[^"]*?(\d+)"/.exec(bytes.toString())[1]}.` });
    this.promises.push(async ({ api: later, requests }) => {
      const request = requests.find((each) => each.sha256 === sha256(Buffer.from(body)));
      expect(request, name).toMatchObject({ status: "answered" });
      expect((await later(`GET /api/requests/${request.id}/response`)).bytes.toString()).toBe(bytes.toString());
    });
  }

  /** Whatever has reached the client of a reply is kept, even if its end never comes. */
  async stream(api) {
    await this.pace(api);
    const name = `stream ${++this.count}`;
    const messages = [instructions("stream"), { role: "user", content: `${SLOWLY} ${name}` }];
    const body = JSON.stringify({ model: "m", messages, stream: true });
    const end = this.span("stream");
    const client = begin(api.url, CHAT, body);
    expect((await client.response).statusCode).toBe(200);
    let hasEnded = false;
    this.promises.push(async ({ api: later, requests }) => {
      const request = requests.find((each) => each.sha256 === sha256(Buffer.from(body)));
      const received = `${await client.read("")}`;
      const kept = `${(await later(`GET /api/requests/${request.id}/response`)).bytes}`;
      expect(hasEnded ? kept : kept.slice(0, received.length), name).toBe(received);
      expect(hasEnded ? ["answered"] : ["answered", "interrupted"], name).toContain(request.status);
    });
    await client.rest();
    hasEnded = true;
    end();
  }

  /** A log, which is stored in several writes, or a transcript, which is stored in one. Either is there whole or not at all. */
  async import(api, isLog) {
    const name = `import-${++this.count}`;
    const turns = 60;
    const file = (isLog ? logOf : transcriptOf)(name, turns);
    let id = null;
    this.promises.push(async ({ list }) => {
      const found = (await list("/api/conversations")).filter((each) => each.title === name);
      if (id || found.length > 0) expect(found).toMatchObject([{ turns, ...(id && { id }) }]);
    });
    const end = this.span("import");
    const { status, body } = await api(`POST /api/import?name=${name}.json`, file);
    end();
    expect({ status, body }).toMatchObject({ body: { conversations: [{ title: name, turns }] } });
    id = body.conversations[0].id;
  }

  async publish(api) {
    const here = await this.conversation(api, "publish");
    const name = `version-${++this.count}`;
    const turn = (await api(`GET ${here}`)).body.turns + 1;
    const acknowledge = () =>
      this.promises.push(async ({ api: later, list }) => {
        const files = await list(`${here}/files?ref=conv:fi:turn_${turn}.${PROJECT}`);
        expect(files).toHaveLength(FILES);
        const { oid } = files.find(({ path }) => path === `${PROJECT}/7`);
        expect((await later(`GET ${here}/content?oid=${oid}`)).body).toBe(`${name} 7`.repeat(200));
      });
    const prompt = `Publish ${name}.`;
    this.publishing = { name, prompt, round: 0, acknowledge };
    const sent = await api(`POST ${here}/turns`, { text: prompt, model: "mock/m", selection: { turns: [] } });
    this.promiseTurn(here, prompt, sent);
  }

  /** All that was acknowledged is there, so is every request that the mock has received, and nothing is left in flight. */
  async check(api, received) {
    const requests = await storedRequests(api);
    const unmatched = requests.filter(({ fidelity }) => fidelity === "exact").map((each) => each.sha256);
    for (const { number, body } of received) {
      const at = unmatched.indexOf(sha256(body));
      expect(at, `the place in the store of the mock's call ${number}`).not.toBe(-1);
      unmatched.splice(at, 1);
    }
    expect(requests.filter(({ status }) => status === "saved")).toEqual([]);
    const lists = new Map();
    const list = (path) => lists.get(path) ?? lists.set(path, allItems(api, path)).get(path);
    for (const promise of this.promises) await promise({ api, list, requests });
  }
}
