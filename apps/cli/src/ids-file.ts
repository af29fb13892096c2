import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, UserError } from "@context-lab/core";

/**
 * The file in which `capture` leaves the ids that it recorded. It is never empty, since `check` with no id checks the whole
 * store, and could pass on an earlier run. A word that is no id makes `check` fail, and says why.
 */
export class IdsFile {
  private readonly path: string;

  /** A path that cannot be written is refused before the program runs, and the ids of an earlier run do not outlive a kill. */
  constructor(path: string) {
    this.path = path;
    this.put(["capture-did-not-finish"]);
  }

  write(conversations: readonly { id: string }[]): void {
    this.put(conversations.length > 0 ? conversations.map(({ id }) => id) : ["no-call-was-captured"]);
  }

  private put(words: readonly string[]): void {
    try {
      mkdirSync(dirname(this.path), { recursive: true });
      writeFileSync(this.path, `${words.join("\n")}\n`);
    } catch (error) {
      throw new UserError("invalid-input", `The ids cannot be written to "${this.path}": ${messageOf(error)}.`);
    }
  }
}
