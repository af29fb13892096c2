import type { SearchItem } from "@context-lab/analysis";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { HITS_OF_EACH } from "../data/search.ts";
import { LinkButton } from "../ui/controls.tsx";
import type { Hit, Line } from "./lines.ts";
import { Marked } from "./marked.tsx";

const SPEAKERS: Record<SearchItem["kind"], string> = {
  instructions: "Instructions",
  prompt: "Prompt",
  reply: "Reply",
  reasoning: "Reasoning",
  call: "Call",
  result: "Result",
  injected: "Injected",
  summary: "Summary",
};

function speakerOf({ kind, tool }: Hit): string {
  if (!tool) return SPEAKERS[kind];
  return kind === "call" ? tool : `Result of ${tool}`;
}

export function childWord({ parent }: NonNullable<Hit["within"]>): string {
  return parent?.kind === "side-job" ? "side job" : "sub-agent";
}

interface HitsProps {
  line: Line;
  sought: string;
  onOpen(): void;
}

/** The excerpts under a row. Each leads to its event. */
export function Hits({ line: { family, hits, folded, isOpen }, sought, onOpen }: HitsProps): ReactNode {
  return (
    <ul className="hits">
      {hits.map((hit) => (
        <li key={`${hit.conversation} ${hit.event}`} className="line">
          <Link className="line hit" to={`/c/${hit.conversation}?event=${hit.event}`}>
            <span className="clip">
              {hit.within && `In a ${childWord(hit.within)} · `}
              {speakerOf(hit)}:{" "}
              <span className="hit-text">
                <Marked text={hit.excerpt} sought={sought} />
              </span>
            </span>
            {hit.turn > 0 && <span className="figure">· turn {hit.turn}</span>}
          </Link>
          {folded > 0 && <LinkButton onClick={onOpen}>and more</LinkButton>}
        </li>
      ))}
      {isOpen && hits.length >= HITS_OF_EACH && (
        <li>
          <Link to={`/c/${family.conversation.id}?${new URLSearchParams({ q: sought })}`}>
            These are the first {HITS_OF_EACH}. Trace it through the conversation
          </Link>
        </li>
      )}
    </ul>
  );
}
