import type { Prices, Usage } from "@context-lab/core";

/** A name matches with an upstream or a vendor before it, and with a date after it. No other model borrows its price. */
function priceOf(prices: Prices, model: string): Prices[string] | undefined {
  const bare = model.slice(model.lastIndexOf("/") + 1);
  const name = [model, bare, bare.replace(/-(\d{8}|\d{4}-\d\d-\d\d|latest)$/, "")].find((each) =>
    Object.hasOwn(prices, each),
  );
  return name === undefined ? undefined : prices[name];
}

/** In US dollars, or null where the price or the usage is not known. */
export function costOf(prices: Prices, model: string, usage: Usage | null, writesForAnHour: boolean): number | null {
  const price = priceOf(prices, model);
  if (!price || !usage) return null;
  const [read, written] = [usage.cacheRead ?? 0, usage.cacheWritten ?? 0];
  const writePrice = (writesForAnHour ? price.cacheWriteHour : undefined) ?? price.cacheWrite ?? price.input;
  return (
    ((usage.input - read - written) * price.input +
      read * (price.cacheRead ?? price.input) +
      written * writePrice +
      usage.output * price.output) /
    1e6
  );
}
