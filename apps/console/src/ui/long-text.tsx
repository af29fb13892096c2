import { figure, plural } from "@context-lab/core";
import { type ReactNode, useState } from "react";
import { LinkButton } from "./controls.tsx";

const CHARS_AT_FIRST = 20_000;
const LEAST_PORTION = 50_000;

interface LongTextProps {
  text: string;
  /** How many characters are shown at first. */
  length?: number;
  children(shown: string): ReactNode;
}

/** Shows a text a portion at a time, since a page takes seconds to lay out megabytes. A mark says how much follows. */
export function LongText({ text, length = CHARS_AT_FIRST, children }: LongTextProps): ReactNode {
  const [end, setEnd] = useState(length);
  // A cut between the halves of a surrogate pair would show as a broken character.
  const shown = text.length > end ? text.slice(0, end).replace(/[\uD800-\uDBFF]$/, "") : text;
  const rest = text.length - shown.length;
  const portion = Math.max(end, LEAST_PORTION);
  return (
    <>
      {children(shown)}
      {rest > 0 && (
        <>
          {"… "}
          <LinkButton onClick={() => setEnd(shown.length + portion)}>
            Show {rest > portion && `${figure(portion)} of `}
            {plural(rest, "more character")}
          </LinkButton>
        </>
      )}
    </>
  );
}
