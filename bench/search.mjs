// The list in a browser and a search over HTTP, among 2,000 conversations and 30,000 calls whose derived data is complete.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findPostgres, startCluster } from "../scripts/postgres.mjs";
import { inBrowser } from "./browser.mjs";
import { withSource } from "./from-source.mjs";
import { callApi, median, startIn, timed } from "./support.mjs";

const CONVERSATIONS = Number(process.env.CONVERSATIONS ?? 2000);
const CALLS = 15;
const RARE = "the codeword is amber";

async function searchTime(server, text, [least, most]) {
  const times = [];
  for (let sample = 0; sample < 5; sample++) {
    const start = performance.now();
    const { items } = await callApi(server, `/search?${new URLSearchParams({ q: text })}`);
    times.push(performance.now() - start);
    if (items.length < least || items.length > most)
      throw new Error(`A search for ${text} found ${items.length} events.`);
  }
  return median(times);
}

/** From the start of the navigation to the first frame with rows, with their costs, and with the sum of all. */
function listTimes({ url }) {
  return inBrowser(async (page) => {
    await page.addInitScript(() => {
      const until = async (selector, text) => {
        while (!document.querySelector(selector)?.textContent.includes(text)) await new Promise(requestAnimationFrame);
        return performance.now();
      };
      window.shown = Promise.all([until(".row-title a", ""), until("td.column-cost", "$"), until(".list-totals", "$")]);
    });
    await page.goto(url);
    const [rows, figures, sum] = await page.evaluate(() => window.shown);
    const totals = await page.locator(".list-totals").textContent();
    if (!totals.includes(`${(CONVERSATIONS * CALLS).toLocaleString("en-US")} requests`))
      throw new Error(`The totals are wrong: ${totals}`);
    return { rows, figures, sum };
  });
}

async function figuresOn(engine, { folder, url }, { buildDerived }) {
  const built = await timed(() => buildDerived(url ? { url } : folder));
  const server = await startIn(folder, ["--port", "0", "--no-open", ...(url ? ["--database-url", url] : [])]);
  try {
    const row = (name, value, atMost) => ({ name: `  ${name}`, value, unit: "ms", ...(atMost && { atMost }) });
    const first = await listTimes(server);
    const again = await listTimes(server);
    const common = Math.min(50, CONVERSATIONS - 1);
    return [
      { name: `${engine} builds the derived data in`, value: built / 1000, unit: "s" },
      row("the list shows, on a new server", first.rows, 500),
      row("with the figures of the rows in view", first.figures),
      row("the list shows, on a server that has shown it", again.rows, 500),
      row("with the figures of the rows in view", again.figures, 500),
      row("with the sum of all", again.sum),
      row("a phrase that only the oldest has", await searchTime(server, RARE, [1, 1]), 200),
      row("a word of five letters from it", await searchTime(server, "amber", [1, 50]), 200),
      row("a word that every conversation has", await searchTime(server, "please", [common, 50]), 200),
      row("three characters that none has", await searchTime(server, "401", [0, 0]), 200),
      row("the route's first 1,000, with totals", await timed(() => callApi(server, "/conversations?top=true")), 500),
    ];
  } finally {
    await server.stop();
  }
}

export function search() {
  return withSource("bench/search/store.mjs", async (source) => {
    const parent = mkdtempSync(join(tmpdir(), "context-lab-bench-"));
    const programs = findPostgres();
    const cluster = programs && (await startCluster(programs));
    try {
      const folder = join(parent, "sqlite");
      await source.fill(folder, { conversations: CONVERSATIONS, calls: CALLS, rare: RARE });
      if (cluster) await source.copyStore(folder, { url: cluster.url });
      const figures = await figuresOn("SQLite", { folder }, source);
      if (!cluster) return figures;
      const shared = { folder: mkdtempSync(join(parent, "postgres-")), url: cluster.url };
      return [...figures, ...(await figuresOn("PostgreSQL", shared, source))];
    } finally {
      cluster?.remove();
      rmSync(parent, { recursive: true });
    }
  });
}
