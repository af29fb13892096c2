import { textOr } from "@context-lab/formats";
import { editUse, plainUse, planUse, readUse, writeUse } from "./builders.ts";
import type { Tools } from "./use.ts";

const TOOLS: Tools = {
  // Its offset and limit count characters, and its result says which characters it holds.
  "react.read": ({ ref }) => (/^(conv:)?ev:/.test(textOr(ref)) ? plainUse("read", "Read", ref) : readUse(ref)),
  "react.write": (input) => writeUse(input.path, input.text),
  "react.patch": (input) => editUse(input.path, [[input.old, input.new]]),
  "react.search": (input) => plainUse("search", "Search", input.pattern, input.path),
  "react.plan": (input) => planUse(input.steps, "text", "done"),
  "react.pull": (input) => plainUse("other", "Pull", input.ref),
  "react.checkout": (input) => plainUse("other", "Check out", input.ref, input.to),
  "react.publish": (input) => plainUse("other", "Publish", input.path),
  "react.hide": (input) => plainUse("other", "Hide", input.ref),
  "code.run": (input) => ({ ...plainUse("shell", "Run", input.code), command: textOr(input.code) }),
  "web.search": (input) => plainUse("web", "Web search", input.query),
  "web.fetch": (input) => plainUse("web", "Fetch", input.url),
};

/** The tools of the lab's own agent. Providers allow no dot in a name, so a request has an underscore. */
export const labTools: Tools = Object.fromEntries(
  Object.entries(TOOLS).flatMap(([name, read]) => [
    [name, read],
    [name.replace(".", "_"), read],
  ]),
);
