import { type Block, type Format, messageOf } from "@context-lab/core";
import type { Model } from "@context-lab/fixture";
import type { RequestOutcome } from "@context-lab/store";
import { answerOf, decodeError, decodeReply } from "@context-lab/wire";

export type CallResult = RequestOutcome & { blocks: Block[] };

/** Sends bytes that are already saved. Whatever goes wrong is an outcome, with the response if one came. */
export async function callModel(model: Model, format: Format, body: Uint8Array): Promise<CallResult> {
  let response: RequestOutcome["response"] = null;
  const failed = (text: string): CallResult => ({ status: "failed", text, usage: null, response, blocks: [] });
  try {
    response = await model(format, body);
    if (response.status !== 200) {
      return failed(
        `The model refused the request (${response.status}): ${decodeError(response.body) ?? "it gave no reason"}`,
      );
    }
    const { blocks, usage } = decodeReply(format, response.body);
    return { status: "answered", text: answerOf(blocks), usage, response, blocks };
  } catch (error) {
    return failed(`The call to the model failed: ${messageOf(error)}`);
  }
}
