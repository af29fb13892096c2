import { type ComparedRow, type Comparison, type SideName, turnWords } from "@context-lab/analysis";
import { figure, plural } from "@context-lab/core";
import { type ReactNode, useState } from "react";
import { Link } from "react-router";
import { VERDICTS } from "../trace/verdicts.ts";
import { Chip } from "../ui/chip.tsx";
import { Checkbox, LinkButton } from "../ui/controls.tsx";
import { LongText } from "../ui/long-text.tsx";
import { pathTo } from "./address.ts";
import { Difference, Pair, Section, SideMark, Some } from "./parts.tsx";

const FIRST_TURNS = 50;
const FIRST_CALLS = 5;
const TEXT_CHARS = 300;

interface RowProps {
  comparison: Comparison;
  row: ComparedRow;
}

function Turn({ comparison, row, side }: RowProps & { side: SideName }): ReactNode {
  const turn = row[side];
  if (!turn) return <p className="muted">No such turn in {side.toUpperCase()}</p>;
  const { prompt, calls, answer, requests, input, output, verdict } = turn;
  const to = (place: Parameters<typeof pathTo>[1]): string =>
    pathTo(comparison[side].id, place, { q: comparison.trace?.text ?? "" });
  const tokens = output === null ? `≈${figure(input)} tokens in` : `${figure(input)} tokens in, ${figure(output)} out`;
  const cut = (text: string): ReactNode => (
    <LongText text={text} length={TEXT_CHARS}>
      {(shown) => shown}
    </LongText>
  );
  return (
    <>
      <p className="line compare-turn-head">
        <SideMark side={side} />
        <Link to={to(turn)}>Turn {turn.turn}</Link>
        <span className="muted">{requests === 0 ? "no requests" : `${plural(requests, "request")} · ${tokens}`}</span>
        {verdict && (
          <Chip tone={VERDICTS[verdict].tone}>{`${VERDICTS[verdict].sign} ${VERDICTS[verdict].words}`.trim()}</Chip>
        )}
      </p>
      <p className="compare-prompt">{cut(prompt)}</p>
      <Some items={calls} first={FIRST_CALLS} noun="call">
        {({ label, event, failed }) => (
          <p key={event} className="line compare-call">
            <Link className="clip" to={to({ event })}>
              {label}
            </Link>
            {failed && <Chip tone="bad">failed</Chip>}
          </p>
        )}
      </Some>
      {answer && (
        <p className="compare-answer">
          <Link to={to({ event: answer.event })}>Answer</Link> {cut(answer.text)}
        </p>
      )}
    </>
  );
}

function Row({ comparison, row }: RowProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const isParting = comparison.turns[comparison.parting?.row ?? -1] === row;
  return (
    <div className="compare-turn" data-differs={row.differences.length > 0}>
      <Pair>{(side) => <Turn {...{ comparison, row, side }} />}</Pair>
      {row.differences.length > 0 && (
        <p className="line">
          {isParting && <Chip tone="warn">they part here</Chip>}
          {row.a && row.b && (
            <LinkButton aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              Differs in {turnWords(row)}
            </LinkButton>
          )}
        </p>
      )}
      {isOpen && (
        <Some items={row.differences} first={FIRST_TURNS} noun="difference">
          {(told, at) => <Difference key={at} comparison={comparison} told={told} />}
        </Some>
      )}
    </div>
  );
}

interface TurnsProps {
  comparison: Comparison;
  onlyDiffering: boolean;
  setOnlyDiffering(isOn: boolean): void;
}

export function Turns({ comparison, onlyDiffering, setOnlyDiffering }: TurnsProps): ReactNode {
  const differing = comparison.turns.filter(({ differences }) => differences.length > 0);
  const label = `Only those that differ: ${figure(differing.length)} of ${figure(comparison.turns.length)}`;
  return (
    <Section title="Turns" tools={<Checkbox label={label} checked={onlyDiffering} onChange={setOnlyDiffering} />}>
      <Some items={onlyDiffering ? differing : comparison.turns} first={FIRST_TURNS} noun="turn">
        {(row) => <Row key={`${row.a?.turn} ${row.b?.turn}`} comparison={comparison} row={row} />}
      </Some>
    </Section>
  );
}
