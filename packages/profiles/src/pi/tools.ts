import { editUse, linesFrom, plainUse, readUse, replacementsIn, writeUse } from "../tools/builders.ts";
import type { Tools } from "../tools/use.ts";

/** Its `bash` and `grep` take the same arguments as opencode's. */
export const piTools: Tools = {
  read: (input) => readUse(input.path, { lines: linesFrom(input.offset, input.limit) }),
  // Older versions take one replacement, beside the path.
  edit: (input) =>
    (input.edits ?? input.oldText)
      ? editUse(input.path, replacementsIn(input.edits ?? [input], "oldText", "newText"))
      : null,
  write: (input) => writeUse(input.path, input.content),
  find: (input) => plainUse("search", "Find", input.pattern, input.path),
  ls: (input) => plainUse("search", "List", input.path ?? "."),
};
