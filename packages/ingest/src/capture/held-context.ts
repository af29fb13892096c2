import type { Format } from "@context-lab/core";
import { fromBytes } from "@context-lab/core";
import type { ReadingDesk } from "@context-lab/store";
import { earlierOf, type HeldContext, type Json, receive, recordsIn, textOr } from "@context-lab/wire";
import { decodeContent } from "./content-encoding.ts";
import type { Scope } from "./scope.ts";

/** What a provider holds, as far as the earlier captures of a scope show it. */
export function heldContext(desk: ReadingDesk, scope: Scope, format: Format): HeldContext {
  const callNamed = async (name: string): Promise<string | null> =>
    (await desk.marked(scope.mark("held", `${format} ${name}`), 1))[0]?.request ?? null;
  const replyTo = async (request: string): Promise<Json | null> => {
    const response = await desk.response(request);
    return response && receive(format, decodeContent(response.body, response.headers)).body;
  };
  return {
    async earlier(name) {
      const request = await callNamed(name);
      const [saved, reply] = request === null ? [] : [await desk.saved(request), await replyTo(request)];
      return saved && reply ? earlierOf(format, fromBytes(saved.context ?? saved.body), reply) : null;
    },
    async item(id) {
      const request = await callNamed(id);
      if (request === null) return null;
      const key = `${request} ${id}`;
      if (!scope.items.has(key)) {
        for (const item of recordsIn((await replyTo(request))?.output))
          scope.items.set(`${request} ${textOr(item.id)}`, JSON.stringify(item));
      }
      return scope.items.get(key) ?? null;
    },
  };
}
