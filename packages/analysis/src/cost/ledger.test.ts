import { seeded } from "@context-lab/test/seeded";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Ledger } from "./ledger.ts";

const sized = (block, tokens) => ({ block, tokens });
const stretch = (tokens, rate) => ({ tokens, dollars: tokens * rate });
const dollarsOf = (ledger) => Object.fromEntries([...ledger.close()].map(([block, { dollars }]) => [block, dollars]));

test("each block pays what pricing every token of every request would give", () => {
  const request = fc.record({
    keeps: fc.nat(10),
    sizes: fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1, maxLength: 4 }),
    read: fc.nat(80),
    written: fc.nat(80),
  });
  const property = fc.property(fc.array(request, { maxLength: 12 }), (requests) => {
    const ledger = new Ledger();
    const expected = new Map();
    let blocks = [];
    for (const [at, { keeps, sizes, read, written }] of requests.entries()) {
      const added = sizes.map((size, place) => sized(`${at}.${place}`, size));
      const kept = Math.min(keeps, blocks.length);
      blocks = [...blocks.slice(0, kept), ...added];
      const owners = blocks.flatMap(({ block, tokens }) => Array(tokens).fill(block));
      const rates = owners.map((_, place) => (place < read ? 1 : place < read + written ? 20 : 10));
      for (const { block } of added) expected.set(block, { dollars: 0, from: at + 1 });
      for (const [place, block] of owners.entries()) {
        expected.get(block).dollars += rates[place];
        expected.get(block).to = at + 1;
      }
      ledger.lay(kept, added, owners.length, 2);
      ledger.charge([1, 20, 10].map((rate) => stretch(rates.filter((each) => each === rate).length, rate)));
    }
    const accounts = ledger.close();
    for (const [block, { dollars, from, to }] of expected)
      expect(accounts.get(block)).toMatchObject({ dollars: expect.closeTo(dollars, 6), held: [{ from, to }] });
    expect(ledger.unknown).toBe(0);
  });
  fc.assert(property, seeded(200));
});

test("what the provider counts beyond the blocks is unknown, and is paid where it came in", () => {
  const ledger = new Ledger();
  ledger.lay(0, [sized("prompt", 100)], 1120, 1.2);
  ledger.charge([stretch(1000, 1), stretch(120, 20)]);
  ledger.lay(1, [sized("result", 500)], 2020, 1.2);
  ledger.charge([stretch(1120, 1), stretch(900, 20)]);
  expect(dollarsOf(ledger)).toEqual({ prompt: 120 * 21, result: 600 * 20 });
  expect(ledger.unknown).toBe(2 * 1000 + 300 * 20);
});

test("unknown tokens that the provider stops counting are no longer paid for", () => {
  const ledger = new Ledger();
  ledger.lay(0, [sized("prompt", 100)], 9000, 1);
  ledger.charge([stretch(9000, 1)]);
  ledger.lay(1, [sized("reply", 100)], 200, 1);
  ledger.charge([stretch(200, 1)]);
  expect(dollarsOf(ledger)).toEqual({ prompt: 200, reply: 100 });
  expect(ledger.unknown).toBe(8900);
});

test("a request costs the same work however many blocks it keeps, even if few are read from the cache", () => {
  const ledger = new Ledger();
  const payments = vi.spyOn(ledger, "pay");
  for (let at = 1; at <= 2000; at++) {
    ledger.lay(at - 1, [sized(at, 10)], at * 10, 1);
    ledger.charge([stretch(5, 1), stretch(at * 10 - 5, 10)]);
  }
  expect(dollarsOf(ledger)[1001]).toBeCloseTo(1000 * 10 * 10, 6);
  expect(payments.mock.calls.length).toBeLessThanOrEqual(5 * 2000);
});
