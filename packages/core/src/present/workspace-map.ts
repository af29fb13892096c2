import { z } from "zod";
import { byteSize, plural } from "../text.ts";

export const LocalFile = z.object({
  path: z.string(),
  bytes: z.int(),
  /** The git id of its content in that round. */
  oid: z.string(),
  writable: z.boolean(),
  /** It is new, or differs from what was last checked out or published. */
  modified: z.boolean(),
});
export type LocalFile = z.infer<typeof LocalFile>;

export const RemoteEntry = z.object({
  ref: z.string(),
  kind: z.enum(["project", "snapshot", "file", "folder", "owner"]),
  /** These are absent for an owner. */
  path: z.string().optional(),
  turn: z.int().optional(),
  oid: z.string().optional(),
  commit: z.string().optional(),
  bytes: z.int().optional(),
  /** For a project or snapshot with files on the disk: whether all of it was checked out or published in this turn. */
  local: z.enum(["checked out", "partly local"]).optional(),
});
export type RemoteEntry = z.infer<typeof RemoteEntry>;

/** The full map. The live view holds a folded form of it. */
export const WorkspaceMap = z.object({
  local: z.array(LocalFile),
  /** Projects first, and the newest first within each kind. */
  remote: z.array(RemoteEntry),
  /** The last turn that committed a project, as `turn_N`. */
  anchor: z.string().nullable(),
});
export type WorkspaceMap = z.infer<typeof WorkspaceMap>;

/** `git/projects/NAME` or `git/snapshots/NAME`, for a path that is or lies in one. */
export function repositoryOf(path: string): string | null {
  return /^git\/(?:projects|snapshots)\/[^/]+/.exec(path)?.[0] ?? null;
}

export function fileRef(turn: number, path: string): string {
  return `conv:fi:turn_${turn}.${path}`;
}

interface Group {
  /** Ends in a slash for a folder. */
  name: string;
  files: LocalFile[];
}

function childrenOf({ name, files }: Group): Group[] {
  const groups = new Map<string, Group>();
  for (const file of files) {
    const slash = file.path.indexOf("/", name.length);
    const child = slash < 0 ? file.path : file.path.slice(0, slash + 1);
    const group = groups.get(child) ?? { name: child, files: [] };
    groups.set(child, group);
    group.files.push(file);
  }
  return [...groups.values()];
}

/** Opens folders, level by level, for as long as the lines fit. A project stays one line. */
function foldLocal(files: LocalFile[], lines: number): Group[] {
  let groups = childrenOf({ name: "", files });
  for (let opened = true; opened; ) {
    opened = false;
    let spare = lines - groups.length;
    groups = groups.flatMap((group) => {
      const children = group.name.endsWith("/") && !repositoryOf(group.name) ? childrenOf(group) : [];
      if (children.length === 0 || children.length - 1 > spare) return [group];
      spare -= children.length - 1;
      opened = true;
      return children;
    });
  }
  return groups;
}

function localLine({ name, files }: Group): string {
  const size = name.endsWith("/") ? plural(files.length, "file") : byteSize(files[0]?.bytes ?? 0);
  const marks = [
    size,
    files[0]?.writable ? "editable" : "read-only",
    ...(files.some(({ modified }) => modified) ? ["modified"] : []),
  ];
  return `  ${name} ${marks.join(", ")}`;
}

/** About `lines` lines for each half. With 0, only the areas and counts are left, so no name can make it long. */
export function renderMap({ local, remote, anchor }: WorkspaceMap, lines: number): string[] {
  const shown = remote.slice(0, lines).map((entry) => `  ${entry.ref}${entry.local ? `, ${entry.local}` : ""}`);
  const rest = remote.slice(lines);
  const latest = rest.reduce((most, { turn = 0 }) => Math.max(most, turn), 0);
  const more = `  and ${rest.length} more${latest > 0 ? `; react.read ${fileRef(latest, "")} lists them` : ""}`;
  return [
    local.length > 0 ? "LOCAL:" : "LOCAL: empty",
    ...foldLocal(local, lines).map(localLine),
    `REMOTE${anchor ? `, anchor ${anchor}` : ""}:${remote.length > 0 ? "" : " empty"}`,
    ...shown,
    ...(rest.length > 0 ? [more] : []),
  ];
}
