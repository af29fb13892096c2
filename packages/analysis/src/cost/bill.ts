import { BilledUnit, countIn, INPUT_UNITS, READ_UNITS } from "@context-lab/core";
import { type BilledRequest, costAt, costOf, dollarsFor, queryFor, ratesFor } from "../cache/cost.ts";
import type { PriceList } from "../cache/prices.ts";
import type { Stretch } from "./ledger.ts";
import { USE_OF_UNIT } from "./spending.ts";

/** A prefix is read from the cache, then written to it with the longest lifetime first, and its end is not cached. */
const PREFIX_ORDER: readonly (readonly BilledUnit[])[] = [
  READ_UNITS,
  ["cacheWriteLong"],
  ["cacheWriteHour"],
  ["cacheWrite"],
  ["input", "audioInput"],
];
const OUTPUT_UNITS = BilledUnit.options.filter((unit) => USE_OF_UNIT[unit] === "output");

/** What one request cost, in parts that add up to it. */
export interface Bill {
  /** The provider's count of the request itself, without the further passes of its call. */
  count: number | null;
  input: Stretch[];
  output: number;
  /** Searches, the input of further passes, and a gateway's sum for a model without a price. */
  other: number;
}

export function billOf(prices: PriceList, request: BilledRequest): Bill {
  const charges = request.usage?.billing?.charges ?? [];
  const [first] = charges;
  const count = (first ? countIn(first.counts, INPUT_UNITS) : request.usage?.input) || null;
  const cost = costOf(prices, request).cost ?? 0;
  const passes = charges.map((charge) => ({ counts: charge.counts, price: prices(queryFor(request, charge)).price }));
  const listed = passes.reduce((sum, { price, counts }) => sum + (costAt(price, counts) ?? Number.NaN), 0);
  if (!(listed > 0) || cost === 0) return { count, input: [], output: 0, other: cost };

  // A gateway's own sum is shared out in the proportions of the list price.
  const paid = ({ price, counts }: (typeof passes)[number], units: readonly BilledUnit[]): number => {
    const rates = price ? ratesFor(price, counts) : {};
    return (units.reduce((sum, unit) => sum + dollarsFor(unit, counts[unit], rates[unit]), 0) * cost) / listed;
  };
  const input = passes
    .slice(0, 1)
    .flatMap((pass) =>
      PREFIX_ORDER.map((units) => ({ tokens: countIn(pass.counts, units), dollars: paid(pass, units) })),
    )
    .filter(({ tokens }) => tokens > 0);
  const output = passes.reduce((sum, pass) => sum + paid(pass, OUTPUT_UNITS), 0);
  const other = passes.reduce(
    (sum, pass, at) => sum + paid(pass, at === 0 ? ["search"] : ["search", ...INPUT_UNITS]),
    0,
  );
  return { count, input, output, other };
}
