import {
  type ComparedLoss,
  type Comparison,
  findingWords,
  modelWords,
  partingWords,
  type SideName,
  sameWords,
} from "@context-lab/analysis";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { LongText } from "../ui/long-text.tsx";
import { pathTo } from "./address.ts";
import { Difference, Pair, Section, SideMark, Some } from "./parts.tsx";

const FIRST_ITEMS = 5;

interface Props {
  comparison: Comparison;
}

function Listed<T>({
  title,
  items,
  children,
}: {
  title: string;
  items: readonly T[];
  children(item: T): ReactNode;
}): ReactNode {
  return (
    items.length > 0 && (
      <Section title={title}>
        <Some items={items} first={FIRST_ITEMS} noun="item">
          {(item, at) => <div key={at}>{children(item)}</div>}
        </Some>
      </Section>
    )
  );
}

function Traced({ comparison }: Props): ReactNode {
  const { trace } = comparison;
  return (
    trace && (
      <Section title="Trace">
        <Pair>
          {(side) => (
            <p>
              <SideMark side={side} />
              {trace[side].reason}{" "}
              <Link to={pathTo(comparison[side].id, { request: trace[side].droppedAt }, { q: trace.text })}>
                Follow it in {side.toUpperCase()}
              </Link>
            </p>
          )}
        </Pair>
      </Section>
    )
  );
}

/** Both links open with the lost text traced. */
function Lost({ comparison, loss }: Props & { loss: ComparedLoss }): ReactNode {
  const placeOf = (side: SideName): { request: string | null; event: number | null } | null =>
    loss[side] ?? loss.other?.place ?? null;
  const told = { sentence: loss.sentence, a: placeOf("a"), b: placeOf("b") };
  return <Difference comparison={comparison} told={told} opens={{ q: (loss.a ?? loss.b)?.trace ?? "" }} />;
}

function Compaction({ comparison, compaction }: Props & { compaction: Comparison["compactions"][number] }): ReactNode {
  return (
    <>
      <Difference comparison={comparison} told={compaction} />
      {(compaction.a?.summary || compaction.b?.summary) && (
        <details>
          <summary>The whole summaries</summary>
          <Pair>
            {(side) =>
              compaction[side] && (
                <pre>
                  <SideMark side={side} />
                  <LongText text={compaction[side].summary ?? "It cannot be read."}>{(shown) => shown}</LongText>
                </pre>
              )
            }
          </Pair>
        </details>
      )}
    </>
  );
}

/** All but the turns, with what most often explains a different course first. */
export function Overview({ comparison }: Props): ReactNode {
  const { same, parting, losses, setup, compactions, findings, unknown } = comparison;
  const lost = (loss: ComparedLoss): ReactNode => <Lost comparison={comparison} loss={loss} />;
  // The lines of a summary stand just above, with its compaction.
  const partingLines = parting?.what === "summary" ? [] : parting?.lines;
  const models = comparison.modelsDiffer ? [{ sentence: modelWords(comparison), a: null, b: null }] : [];
  return (
    <>
      {same && <p className="compare-same">{sameWords(comparison)}</p>}
      <Traced comparison={comparison} />
      <Listed title="Lost in only one" items={losses.filter(({ a, b }) => !a || !b)}>
        {lost}
      </Listed>
      <Listed title="Model, instructions, rules and tools" items={[...models, ...setup]}>
        {(told) => <Difference comparison={comparison} told={told} />}
      </Listed>
      <Listed title="Compactions" items={compactions}>
        {(compaction) => <Compaction comparison={comparison} compaction={compaction} />}
      </Listed>
      {parting && (
        <Section title="Where they part">
          <Difference
            comparison={comparison}
            told={{ ...parting, sentence: partingWords(parting), lines: partingLines }}
          />
        </Section>
      )}
      <Listed title="Lost in both" items={losses.filter(({ a, b }) => a && b)}>
        {lost}
      </Listed>
      <Listed title="Findings" items={findings}>
        {(group) => (
          <Difference
            comparison={comparison}
            told={{ sentence: findingWords(group), a: group.a?.first ?? null, b: group.b?.first ?? null }}
            opens={{ drawer: "findings" }}
          />
        )}
      </Listed>
      <Listed title="Unknown" items={unknown}>
        {(sentence) => <p>{sentence}</p>}
      </Listed>
    </>
  );
}
