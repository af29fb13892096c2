import type { ExportProgress } from "@context-lab/api";
import { pageOf } from "@context-lab/core";
import { type ContextLab, run, upstreamsOf } from "@context-lab/sdk";
import { streamedAttachment } from "./replies.ts";
import type { Handlers } from "./routing.ts";
import { UnderWay } from "./under-way.ts";

export function exportHandlers(
  lab: ContextLab,
): Pick<Handlers, "listExports" | "reviewExport" | "exportConversation" | "exportMany"> {
  const exports = new UnderWay<ExportProgress>();
  return {
    listExports: ({ query }) => pageOf(exports.list(), query),
    reviewExport: ({ id, body: input, context }) =>
      exports.watch(context.req.raw, (watch) =>
        run(lab, "reviewExport", { id, input, upstreams: upstreamsOf(lab) }, watch),
      ),
    exportConversation: ({ id, body: input, context }) =>
      streamedAttachment(context, `${id}.${input.format}`, (write) =>
        exports.watch(context.req.raw, (watch) =>
          run(lab, "writeExport", { id, input, upstreams: upstreamsOf(lab) }, { ...watch, write }),
        ),
      ),
    exportMany: ({ body: input, context }) =>
      streamedAttachment(context, "conversations.zip", (write) =>
        exports.watch(context.req.raw, (watch) =>
          run(lab, "writeExports", { input, upstreams: upstreamsOf(lab) }, { ...watch, write }),
        ),
      ),
  };
}
