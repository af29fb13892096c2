import { unescape as percentDecoded } from "node:querystring";
import { splitQuery } from "@context-lab/core";
import { type RawCall, storableResponse } from "@context-lab/ingest";

/** Node sends the user and password of an address as Basic authorisation. A server may quote either form. */
function credentialsOf({ username, password }: URL): string[] {
  const pair = [username, password].map((part) => percentDecoded(part));
  return username || password ? [...pair, Buffer.from(pair.join(":")).toString("base64")] : [];
}

/** What may be stored of the response to a call, which took credentials from the upstream's address as well. */
export function storableAnswer(
  response: Parameters<typeof storableResponse>[0],
  url: URL | null,
  { headers, path }: Pick<RawCall, "headers" | "path">,
): ReturnType<typeof storableResponse> {
  const others = (url ? credentialsOf(url) : []).map((value) => `also=${encodeURIComponent(value)}`);
  const query = [splitQuery(path)[1], url?.search.slice(1), ...others].join("&");
  return storableResponse(response, { headers, path: `?${query}` });
}
