import { isPlainList } from "@context-lab/api";
import type { RequestSummary } from "@context-lab/core";
import { type ContextLab, type ReadingName, readingAnswers, run, upstreamsOf } from "@context-lab/sdk";
import { attachment, exactBytes, jsonBytes } from "./replies.ts";
import type { Handlers, RouteCall } from "./routing.ts";
import { whileWanted } from "./under-way.ts";

/** These read one page of rows, so they are answered here and never wait behind an analysis. */
const LIGHT: readonly ReadingName[] = [
  "conversationChanges",
  "getConversation",
  "getOutline",
  "listTurns",
  "listRequests",
  "listBookmarks",
];

/**
 * The first screen of a conversation needs a few events and one request. Up to these sizes they are answered here too,
 * since on a new server the analysis thread takes longer to start than they take to read.
 */
const LIGHT_EVENTS = 50;
const LIGHT_REQUEST_BYTES = 2_000_000;
/** A request's contents say how often each tool was called, which takes the calls of the whole history. */
const LIGHT_HISTORY_EVENTS = 5_000;

/** A reconstructed request has no bytes yet, and building it may read any amount of history. */
function isLight({ bytes }: RequestSummary): boolean {
  return bytes !== null && bytes <= LIGHT_REQUEST_BYTES;
}

type BytesRoute = "getBody" | "getContext" | "getResponse" | "getRepository";

/** The routes that only read. All but the light ones are answered by the analysis thread. */
export function readingHandlers(lab: ContextLab): Pick<Handlers, ReadingName | BytesRoute | "previewReplay"> {
  const answers = readingAnswers(lab);
  const heavy = (Object.keys(answers) as ReadingName[]).filter((name) => !LIGHT.includes(name));
  const analysed =
    (name: ReadingName) =>
    ({ context, ...call }: RouteCall<ReadingName>) =>
      whileWanted(context.req.raw, async (cancel) =>
        jsonBytes(context, await run(lab, "answer", { name, ...call }, { cancel })),
      );
  return {
    ...answers,
    ...Object.fromEntries(heavy.map((name) => [name, analysed(name)])),
    listConversations: (call) =>
      isPlainList(call.query) ? answers.listConversations(call) : analysed("listConversations")(call),
    listEvents: (call) => (call.query.limit <= LIGHT_EVENTS ? answers.listEvents(call) : analysed("listEvents")(call)),
    async getRequestView(call) {
      const { summary } = await lab.store.getResponse(call.id);
      return isLight(summary) ? answers.getRequestView(call) : analysed("getRequestView")(call);
    },
    async contentChanges(call) {
      const { summary } = await lab.store.getResponse(call.id);
      const { events } = await lab.store.getConversation(summary.conversation);
      return isLight(summary) && events <= LIGHT_HISTORY_EVENTS
        ? answers.contentChanges(call)
        : analysed("contentChanges")(call);
    },
    getBody: async ({ id, context }) => exactBytes(context, await run(lab, "requestBytes", { id, part: "body" }, {})),
    getContext: async ({ id, context }) =>
      exactBytes(context, await run(lab, "requestBytes", { id, part: "context" }, {})),
    getResponse: async ({ id, query, context }) =>
      exactBytes(context, await run(lab, "responseBytes", { id, decoded: query.decoded === "true" }, {})),
    async getRepository({ id, query, context }) {
      const { name, zip } = await run(lab, "downloadRepository", { id, path: query.path }, {});
      return attachment(context, zip, "application/zip", `${name}.zip`);
    },
    previewReplay: ({ id, body: input, context }) =>
      whileWanted(context.req.raw, async (cancel) =>
        jsonBytes(context, await run(lab, "previewReplay", { id, input, upstreams: upstreamsOf(lab) }, { cancel })),
      ),
  };
}
