import { plural } from "@context-lab/core";
import { type ReactNode, useState } from "react";
import { LinkButton } from "./controls.tsx";

const SHOWN_CHARS = 20_000;

interface LongTextProps {
  text: string;
  /** How many characters are shown at first. */
  length?: number;
  children(shown: string): ReactNode;
}

/** The start of a text that would be slow to lay out, with a mark that says how much follows and shows it. */
export function LongText({ text, length = SHOWN_CHARS, children }: LongTextProps): ReactNode {
  const [isWhole, setWhole] = useState(false);
  if (isWhole || text.length <= length) return children(text);
  // A cut between the halves of a surrogate pair would show as a broken character.
  const shown = text.slice(0, length).replace(/[\uD800-\uDBFF]$/, "");
  return (
    <>
      {children(shown)}
      {"… "}
      <LinkButton onClick={() => setWhole(true)}>
        Show {plural(text.length - shown.length, "more character")}
      </LinkButton>
    </>
  );
}
