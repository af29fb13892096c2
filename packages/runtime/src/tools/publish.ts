import { basename } from "node:path/posix";
import { cleanPath, fileRef, isWithin, publishedFiles, refuse, repositoryOf } from "@context-lab/core";
import { z } from "zod";
import { notLocal, someFiles } from "./not-local.ts";
import { defineTool, type Tool } from "./tool.ts";

export const publish: Tool = defineTool({
  name: "react.publish",
  description:
    "Makes local work durable and returns its ref. A project or snapshot becomes a git commit. All else is discarded when the turn ends.",
  input: z.strictObject({ path: z.string() }),
  async run({ path: given }, context) {
    const { workspace, ledger, turn, step, clock } = context;
    const path = cleanPath(given);
    const root = repositoryOf(path) ?? path;
    if (!repositoryOf(path) && !isWithin(path, "files")) {
      throw refuse(
        `${path || "The root"} cannot be published. Give a path in files/, or one project, git/projects/NAME or git/snapshots/NAME.`,
      );
    }
    if (!workspace.disk.hasFiles(path)) throw await notLocal(context, path);

    const previous = ledger.publications.findLast((event) => event.path === root);
    const message = `Publish ${basename(root)} in turn ${turn}`;
    const published = await workspace.publish(root, previous, { at: clock.now(), message });
    if (!published) {
      const ref = fileRef(previous?.turn ?? turn, root);
      return { ok: true, text: `${ref} holds exactly this already, so no commit was made.`, objectRef: ref };
    }
    const ref = fileRef(turn, root);
    const last = published.commit && previous;
    const before = last ? await publishedFiles([last], context.objects, root) : [];
    const dropped = before.map((file) => file.path).filter((file) => !workspace.disk.stat(file)?.isFile());
    const loss =
      last && dropped.length > 0
        ? `. It drops ${someFiles(dropped)}, since only local files are committed. Commit ${last.commit?.oid.slice(0, 7)} of turn ${last.turn} still has them.`
        : "";
    const source = ledger.cite({ kind: "file", address: ref, title: basename(root) }, step);
    const commit = published.commit ? ` as commit ${published.commit.oid.slice(0, 7)}` : "";
    return {
      ok: true,
      text: `Published ${ref}${commit}${loss}`,
      objectRef: ref,
      events: [{ type: "file.published", step, ...published }, source],
    };
  },
});
