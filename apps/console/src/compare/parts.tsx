import {
  type Both,
  type ComparedLine,
  type ComparedPlace,
  type Comparison,
  SIDES,
  type SideName,
} from "@context-lab/analysis";
import { plural } from "@context-lab/core";
import { type ReactNode, useState } from "react";
import { Link } from "react-router";
import { LinkButton } from "../ui/controls.tsx";
import { LongText } from "../ui/long-text.tsx";
import { pathTo } from "./address.ts";

const FIRST_LINES = 5;
const LINE_CHARS = 600;
/** A press shows at most this many further items, so that a list of thousands never blocks the page. */
const MOST_AT_ONCE = 500;

export function Section({
  title,
  tools,
  children,
}: {
  title: string;
  tools?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <section className="compare-section" aria-label={title}>
      <div className="line">
        <h3 className="pane-title">{title}</h3>
        {tools}
      </div>
      {children}
    </section>
  );
}

interface SomeProps<T> {
  items: readonly T[];
  first: number;
  noun: string;
  children(item: T, index: number): ReactNode;
}

/** The first items of a list, and a button for more. */
export function Some<T>({ items, first, noun, children }: SomeProps<T>): ReactNode {
  const [count, setCount] = useState(first);
  const left = items.length - count;
  return (
    <>
      {items.slice(0, count).map(children)}
      {left > 0 && (
        <LinkButton className="compare-more" onClick={() => setCount(count + MOST_AT_ONCE)}>
          Show {left > MOST_AT_ONCE && `${MOST_AT_ONCE} of `}
          {plural(left, `more ${noun}`)}
        </LinkButton>
      )}
    </>
  );
}

export function SideMark({ side }: { side: SideName }): ReactNode {
  return (
    <b className="side-mark" data-side={side}>
      {side.toUpperCase()}
    </b>
  );
}

/** A on the left and B on the right, or one above the other on a narrow screen. */
export function Pair({ children }: { children(side: SideName): ReactNode }): ReactNode {
  return (
    <div className="compare-pair">
      {SIDES.map((side) => (
        <div key={side} data-side={side}>
          {children(side)}
        </div>
      ))}
    </div>
  );
}

export interface Told extends Both<Partial<ComparedPlace> | null> {
  sentence: string;
  lines?: readonly ComparedLine[];
}

function placeWords({ number, event }: Partial<ComparedPlace>): string {
  return [number && `request ${number}`, event && `event ${event}`].filter(Boolean).join(", ") || "open";
}

interface DifferenceProps {
  comparison: Comparison;
  told: Told;
  /** More of the address at which each side's screen opens. */
  opens?: Record<string, string>;
}

/** A sentence with a link for each side, above the lines that only one side has. */
export function Difference({ comparison, told, opens }: DifferenceProps): ReactNode {
  const { sentence, lines = [] } = told;
  return (
    <div className="compare-difference">
      <p>
        {sentence}
        {SIDES.map((side) => {
          const place = told[side];
          const to = place && pathTo(comparison[side].id, place, { q: comparison.trace?.text ?? "", ...opens });
          return (
            to && (
              <Link key={side} className="compare-place" to={to}>
                {side.toUpperCase()}: {placeWords(place)}
              </Link>
            )
          );
        })}
      </p>
      {lines.length > 0 && (
        <Pair>
          {(side) => (
            <Some items={lines.filter((line) => line.side === side)} first={FIRST_LINES} noun="line">
              {({ text }, at) => (
                <pre key={at} className="compare-line">
                  <SideMark side={side} />
                  <LongText text={text} length={LINE_CHARS}>
                    {(shown) => shown}
                  </LongText>
                </pre>
              )}
            </Some>
          )}
        </Pair>
      )}
    </div>
  );
}
