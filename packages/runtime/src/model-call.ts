import { once } from "node:events";
import { type Block, type Format, messageOf } from "@context-lab/core";
import type { Model } from "@context-lab/fixture";
import type { RequestOutcome } from "@context-lab/store";
import { answerOf, decodeError, decodeReply } from "@context-lab/wire";

export type CallResult = RequestOutcome & { blocks: Block[] };

/** A model need not notice that it is cancelled: its answer is then no longer waited for. */
async function unlessCancelled<T>(answer: () => Promise<T>, cancel: AbortSignal | undefined): Promise<T> {
  if (!cancel) return answer();
  cancel.throwIfAborted();
  const cancelled = once(cancel, "abort").then(() => Promise.reject(cancel.reason));
  return Promise.race([answer(), cancelled]);
}

/** Sends bytes that are already saved. Whatever goes wrong is an outcome, with the response if one came. */
export async function callModel(
  model: Model,
  format: Format,
  body: Uint8Array,
  cancel?: AbortSignal,
): Promise<CallResult> {
  let response: RequestOutcome["response"] = null;
  const failed = (text: string): CallResult => ({ status: "failed", text, usage: null, response, blocks: [] });
  try {
    response = await unlessCancelled(() => model(format, body, cancel), cancel);
    if (response.status !== 200) {
      return failed(
        `The model refused the request (${response.status}): ${decodeError(response.body) ?? "it gave no reason"}`,
      );
    }
    const { blocks, usage } = decodeReply(format, response.body);
    return { status: "answered", text: answerOf(blocks), usage, response, blocks };
  } catch (error) {
    if (cancel?.aborted && !response) return { ...failed(messageOf(cancel.reason)), status: "interrupted" };
    return failed(`The call to the model failed: ${messageOf(error)}`);
  }
}
