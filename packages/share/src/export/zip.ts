import { Zip, ZipDeflate } from "fflate";

export interface ZippedFile {
  name: string;
  /** Gives the file's bytes to `write`, piece by piece. */
  produce(write: (piece: Uint8Array) => Promise<void>): Promise<void>;
}

/** Writes files as one ZIP archive. Each piece waits until `write` has taken what came of the one before it. */
export async function writeZip(
  files: readonly ZippedFile[],
  write: (piece: Uint8Array) => Promise<void>,
): Promise<void> {
  const ready: Uint8Array[] = [];
  const zip = new Zip((error, piece) => {
    if (error) throw error;
    ready.push(piece);
  });
  const flush = async (): Promise<void> => {
    for (const piece of ready.splice(0)) await write(piece);
  };
  for (const { name, produce } of files) {
    const entry = new ZipDeflate(name);
    zip.add(entry);
    await produce((piece) => {
      entry.push(piece);
      return flush();
    });
    entry.push(new Uint8Array(), true);
  }
  zip.end();
  await flush();
}
