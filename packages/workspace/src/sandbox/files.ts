import {
  byteSize,
  checkWritable,
  cleanPath,
  decodeText,
  isBinary,
  isWithin,
  LIMITS,
  refuse,
  toBytes,
} from "@context-lab/core";
import type { Disk, NewFile } from "../disk.ts";
import { SANDBOX_LIMITS } from "./job.ts";

/** The `fs` of one job. Writes are held back until the code has succeeded, so code that fails changes nothing. */
export class SandboxFiles {
  private readonly disk: Disk;
  private readonly held = new Map<string, Uint8Array>();
  private bytesWritten = 0;

  constructor(disk: Disk) {
    this.disk = disk;
  }

  get writes(): NewFile[] {
    return [...this.held].map(([path, bytes]) => ({ path, bytes }));
  }

  readText(given: string): string {
    const path = cleanPath(given);
    const bytes = this.held.get(path) ?? this.disk.read(path);
    if (!bytes)
      throw refuse(`${path} is not a local file. Pull it or check it out first; fs.list() shows what is local.`);
    if (!this.held.has(path) && isBinary(bytes))
      throw refuse(`${path} is not text. Use react.read for an image, a PDF or a DOCX.`);
    return decodeText(bytes);
  }

  writeText(given: string, text: string): void {
    const path = cleanPath(given);
    checkWritable(path);
    const bytes = toBytes(text);
    this.bytesWritten += bytes.length;
    if (
      this.bytesWritten > SANDBOX_LIMITS.writtenBytes ||
      (this.held.size >= LIMITS.workspaceFiles && !this.held.has(path))
    ) {
      throw refuse(
        `One run may write ${byteSize(SANDBOX_LIMITS.writtenBytes)} in ${LIMITS.workspaceFiles} files. Write less.`,
      );
    }
    this.held.set(path, bytes);
  }

  list(given: string): string[] {
    const folder = cleanPath(given);
    const onDisk = [...this.disk.walk(folder)].map(({ path }) => path);
    return [...new Set([...onDisk, ...[...this.held.keys()].filter((path) => isWithin(path, folder))])].sort();
  }
}
