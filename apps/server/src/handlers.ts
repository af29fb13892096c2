import { pageOf } from "@context-lab/core";
import { planExport, reviewOf, writeExport } from "@context-lab/export";
import { readingAnswers } from "@context-lab/inspect";
import {
  bisectRequest,
  createConversation,
  curlCommand,
  downloadRepository,
  findAgentFile,
  fork,
  listAgents,
  openRequest,
  previewReplay,
  previewTurn,
  priceFile,
  queueTurn,
  type Runtime,
  readContent,
  replay,
  requestResponse,
  saveAgent,
  savePrices,
  sendSignal,
  startTurn,
  turnResult,
} from "@context-lab/runtime";
import { findLab, labInfo, loadLabs, runLab } from "@context-lab/walkthrough";
import type { Access } from "./access.ts";
import { tokenFromShell } from "./access.ts";
import { changeStream } from "./change-stream.ts";
import { experimentHandlers } from "./experiment-handlers.ts";
import { importHandlers } from "./import-handlers.ts";
import { attachment, exactBytes, streamedAttachment } from "./replies.ts";
import type { Handlers } from "./routing.ts";

export interface ServerParts {
  runtime: Runtime;
  version: string;
  labsFolder: string;
  consoleFolder: string;
  access?: Access;
  /** Takes the errors that no client is waiting for, and bugs. */
  report(error: unknown): void;
  /** Takes a line for the person who runs the server. */
  tell?(line: string): void;
}

export function createHandlers({ runtime, version, labsFolder, report, access }: ServerParts): Handlers {
  const { store, upstreams } = runtime;
  return {
    ...readingAnswers(runtime),
    health: () => ({ ok: true, version }),
    changes: ({ context }) => changeStream(context, runtime),

    createConversation: async ({ body, context }) => context.json(await createConversation(runtime, body.title), 201),
    renameConversation: ({ id, body }) =>
      store.write(id, async (writer) => {
        await writer.rename(body.title);
        return writer.conversation;
      }),
    async deleteConversation({ id }) {
      await store.deleteConversation(id);
      runtime.diagnoses.delete(id);
      runtime.recollections.delete(id);
      return { ok: true };
    },

    async sendTurn({ id, query, body, context }) {
      if (store.jobs) {
        const turn = await queueTurn(runtime, id, body);
        return (
          (query.wait !== "false" && (await turnResult(runtime, id, turn, context.req.raw.signal))) ||
          context.json({ turn }, 202)
        );
      }
      const { turn, done } = await startTurn(runtime, id, body);
      if (query.wait !== "false") return done;
      done.catch(report);
      return context.json({ turn }, 202);
    },
    previewTurn: ({ id, body }) => previewTurn(runtime, id, body),
    sendSignal: ({ id, body }) => sendSignal(runtime, id, body),

    listSummaries: ({ id, query }) => store.listSummaries(id, query),
    getContent: async ({ id, query, context }) =>
      attachment(context, await readContent(runtime, id, query.oid), "application/octet-stream", query.oid),
    async getRepository({ id, query, context }) {
      const { name, zip } = await downloadRepository(runtime, id, query.path);
      return attachment(context, zip, "application/zip", `${name}.zip`);
    },

    bisect: ({ id, body, context }) => bisectRequest(runtime, id, body, { cancel: context.req.raw.signal }),
    fork: async ({ id, body, context }) => context.json(await fork(runtime, id, body.turn), 201),
    async saveBookmark({ id, body }) {
      await store.setBookmark(id, body);
      return { request: id, ...body };
    },
    async deleteBookmark({ id }) {
      await store.setBookmark(id, null);
      return { ok: true };
    },
    reviewExport: async ({ id, body }) => reviewOf(await planExport(runtime, id, body)),
    exportConversation: async ({ id, body, context }) =>
      streamedAttachment(
        context,
        writeExport(runtime, await planExport(runtime, id, body), body, {
          version,
          distFolder: runtime.host.distFolder,
        }),
        `${id}.${body.format}`,
      ),
    getPrices: async () => ({ yaml: await priceFile(runtime) }),
    savePrices: async ({ body }) => ({ yaml: await savePrices(runtime, body.yaml) }),

    getBody: async ({ id, context }) => exactBytes(context, await openRequest(runtime, id)),
    async getContext({ id, context }) {
      const request = await openRequest(runtime, id);
      return exactBytes(context, { ...request, body: request.context ?? request.body });
    },
    getCurl: async ({ id, context }) => ({
      command: await curlCommand(runtime, id, new URL(context.req.url).origin, tokenFromShell(access)),
    }),
    getResponse: async ({ id, query, context }) =>
      exactBytes(context, await requestResponse(runtime, id, query.decoded === "true")),
    replay: ({ id, body }) => replay(runtime, id, body),
    previewReplay: ({ id, body }) => previewReplay(runtime, id, body),

    ...importHandlers(runtime),
    listWorkers: async () => ({ items: (await store.jobs?.workers()) ?? [], next: null, queued: store.jobs !== null }),
    listUpstreams: ({ query }) => pageOf(upstreams.list(), query),
    addUpstream: ({ body }) => upstreams.describe(upstreams.add(body.url)),
    listAgents: async ({ query }) => pageOf(await listAgents(runtime), query),
    getAgent: ({ id, query }) => findAgentFile(runtime, id, query.version),
    saveAgent: ({ id, body }) => saveAgent(runtime, id, body.yaml),
    ...experimentHandlers(runtime, version, report),
    listLabs: async ({ query }) => pageOf((await loadLabs(labsFolder)).map(labInfo), query),
    runLab: async ({ id }) => (await runLab(runtime, await findLab(labsFolder, id))).result,
  };
}
