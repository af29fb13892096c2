import { type RequestSummary, withText } from "@context-lab/core";
import { importFiles } from "@context-lab/ingest";
import {
  createConversation,
  openRequest,
  previewReplay,
  previewTurn,
  type Runtime,
  replay,
  requestManifest,
  requestResponse,
  startTurn,
} from "@context-lab/runtime";
import { findLab, labInfo, loadLabs, runLab } from "@context-lab/walkthrough";
import type { Context } from "hono";
import { changeStream } from "./change-stream.ts";
import type { Handlers } from "./routing.ts";

export interface ServerParts {
  runtime: Runtime;
  version: string;
  labsFolder: string;
  consoleFolder: string;
  /** Takes the errors that no client is waiting for, and bugs. */
  report(error: unknown): void;
}

function exactBytes(context: Context, { summary, body }: { summary: RequestSummary; body: Uint8Array }): Response {
  return context.body(new Uint8Array(body), 200, {
    "content-type": "application/json",
    "x-context-lab-fidelity": summary.fidelity,
  });
}

export function createHandlers({ runtime, version, labsFolder, report }: ServerParts): Handlers {
  const { store, meter, clock } = runtime;
  return {
    health: () => ({ ok: true, version }),
    changes: ({ context }) => changeStream(context, store),

    listConversations: ({ query }) => store.listConversations(query),
    createConversation: async ({ body, context }) => context.json(await createConversation(runtime, body.title), 201),
    getConversation: ({ id }) => store.getConversation(id),
    renameConversation: ({ id, body }) =>
      store.write(id, async (writer) => {
        await writer.rename(body.title);
        return writer.conversation;
      }),
    async deleteConversation({ id }) {
      await store.deleteConversation(id);
      return { ok: true };
    },

    listTurns: ({ id, query }) => store.listTurns(id, query),
    async sendTurn({ id, query, body, context }) {
      const { turn, done } = await startTurn(runtime, id, body);
      if (query.wait !== "false") return done;
      done.catch(report);
      return context.json({ turn }, 202);
    },
    previewTurn: ({ id, body }) => previewTurn(runtime, id, body),
    async listEvents({ id, query }) {
      const { items, next } = await store.listEvents(id, query);
      return { items: items.map(withText), next };
    },

    listRequests: ({ id, query }) => store.listRequests(id, { ...query, replays: query.replays === "true" }),
    getRequest: ({ id }) => requestManifest(runtime, id),
    getBody: async ({ id, context }) => exactBytes(context, await openRequest(runtime, id)),
    getResponse: async ({ id, context }) => exactBytes(context, await requestResponse(runtime, id)),
    replay: ({ id, body }) => replay(runtime, id, body),
    previewReplay: ({ id, body }) => previewReplay(runtime, id, body),

    importFile: ({ query, body }) =>
      importFiles([{ name: query.name, bytes: body }], { store, now: clock.now(), newTally: () => meter.tally(null) }),
    listLabs: async () => ({ items: (await loadLabs(labsFolder)).map(labInfo), next: null }),
    runLab: async ({ id }) => (await runLab(runtime, await findLab(labsFolder, id))).result,
  };
}
