/** Some rounds in a row, as indexes. `to` is the first that is not among them. */
export interface Span {
  from: number;
  to: number;
}

/** Zooming in stops here, where every bar has long had room. */
const FEWEST_ROUNDS = 4;
const NARROWEST_COLUMN_PX = 3;
const WIDEST_COLUMN_PX = 48;
/** A window is drawn to scale only where the tallest bar reaches this share of it. Otherwise it would flatten the bars. */
const SHARE_TO_DRAW_WINDOW = 0.4;

export const lengthOf = ({ from, to }: Span): number => to - from;
export const holds = ({ from, to }: Span, index: number): boolean => index >= from && index < to;

/** The span of this length that starts as near to `from` as the ends of the conversation allow. */
function fitted(from: number, length: number, rounds: number): Span {
  const kept = Math.min(rounds, Math.max(FEWEST_ROUNDS, Math.round(length)));
  const start = Math.max(0, Math.min(Math.round(from), rounds - kept));
  return { from: start, to: start + kept };
}

/** The address counts requests from 1, and names both ends, as in `40-90`. Anything else means the whole conversation. */
export function spanOfZoom(zoom: string | null, rounds: number): Span {
  const [first = 0, last = 0] =
    /^(\d{1,9})-(\d{1,9})$/
      .exec(zoom ?? "")
      ?.slice(1)
      .map(Number) ?? [];
  const isValid = first >= 1 && first <= last && first <= rounds;
  return isValid ? fitted(first - 1, Math.min(last, rounds) - first + 1, rounds) : { from: 0, to: rounds };
}

export function zoomOfSpan(span: Span, rounds: number): string | null {
  const { from, to } = fitted(span.from, lengthOf(span), rounds);
  return to - from === rounds ? null : `${from + 1}-${to}`;
}

export function canZoomIn(span: Span): boolean {
  return lengthOf(span) > FEWEST_ROUNDS;
}

/** The span with `factor` times as many rounds, around the selected round if that is in view. */
export function scaled(span: Span, factor: number, selected: number, rounds: number): Span {
  const middle = holds(span, selected) ? selected + 0.5 : (span.from + span.to) / 2;
  const length = Math.max(FEWEST_ROUNDS, Math.round(lengthOf(span) * factor));
  return fitted(middle - length / 2, length, rounds);
}

/** A step past an end moves the span along. A jump puts the round in its middle. */
export function movedTo(span: Span, index: number, rounds: number): Span {
  const length = lengthOf(span);
  if (index === span.to) return fitted(span.from + 1, length, rounds);
  return fitted(index === span.from - 1 ? index : index - length / 2, length, rounds);
}

/** Shares the rounds out among columns of one width. A column has several only where each cannot have its own. */
export function divide(span: Span, width: number): { spans: Span[]; pitch: number } {
  const length = lengthOf(span);
  const count = Math.min(length, Math.max(1, Math.floor(width / NARROWEST_COLUMN_PX)));
  const edge = (column: number): number => span.from + Math.floor((column * length) / count);
  return {
    spans: Array.from({ length: count }, (_, column) => ({ from: edge(column), to: edge(column + 1) })),
    pitch: Math.min(WIDEST_COLUMN_PX, width / Math.max(1, count)),
  };
}

export interface Axis {
  /** The tokens at the top of the plot. */
  top: number;
  /** The round figure that is marked below the top. */
  tick: number;
  drawsWindow: boolean;
}

export function axisFor(tallest: number, window: number | null): Axis {
  const drawsWindow = window !== null && tallest >= window * SHARE_TO_DRAW_WINDOW;
  const most = Math.max(tallest, 10);
  const unit = 10 ** Math.floor(Math.log10(most));
  const rounded = ([1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8].find((step) => step * unit >= most) ?? 10) * unit;
  const top = drawsWindow && tallest <= window ? window : rounded;
  return { top, tick: top / 2, drawsWindow };
}

/** Keeps the items that stand at least `room` from every kept one. Earlier items win. */
export function spacedOut<T extends { x: number }>(items: readonly T[], room: number): T[] {
  const kept: T[] = [];
  for (const item of items) if (kept.every(({ x }) => Math.abs(x - item.x) >= room)) kept.push(item);
  return kept;
}
