/** What goes over every text of an archive: once to find secrets, and once to replace them. */
export interface Editor {
  /** `key` is the JSON member whose value the text is. */
  text(text: string, key?: string): string;
  /** Is shown a text once more, after all that could be decoded from it was edited. */
  remnants(text: string): string;
  /** Is shown a text that a user searches for, once it is edited. It may be a piece of a secret, in any case. */
  sought(text: string): string;
  /** Is shown content that cannot be searched, such as a PDF. True means that it is left out. */
  withholds(what: string): boolean;
  /** Is told where the texts that follow stand. */
  at(place: string): void;
}

export const WITHHELD = "[withheld: this content could not be searched for secrets]";
