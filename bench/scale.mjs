// One conversation of 10,000 turns and 100,000 events: the console, a turn, a trace and the store.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { ROOT } from "../scripts/shell.mjs";
import { inBrowser, timeUntil } from "./browser.mjs";
import { untilDerived } from "./derived.mjs";
import { callApi, folderSize, median, prose, startProduct, timed } from "./support.mjs";

const TURNS = 10_000;
const FEW = 100;
const SAMPLES = 30;

/** A turn is ten events: a prompt, two steps of three, an answer, a reminder and its closing. */
function transcript(turns) {
  const text = prose(turns);
  return Array.from({ length: turns }, (_, turn) => {
    const step = (name) => [
      {
        role: "assistant",
        tool_calls: [{ id: `${name}${turn}`, function: { name, arguments: JSON.stringify({ of: text(20) }) } }],
      },
      { role: "tool", tool_call_id: `${name}${turn}`, content: text(200) },
    ];
    const prompt = turn === 0 ? "remember codeword=amber" : text(100);
    return [
      { role: "user", content: prompt },
      ...step("find"),
      ...step("read"),
      { role: "assistant", content: text(150) },
      { role: "user", content: `<system-reminder>${turn}</system-reminder>` },
    ];
  }).flat();
}

export async function importTurns(product, turns) {
  return (await callApi(product, "/import", transcript(turns))).conversations[0].id;
}

/** The two take turns, so that both meet the same machine. */
async function turnCosts(product, ids) {
  const times = ids.map(() => []);
  for (let sample = -20; sample < SAMPLES; sample++) {
    for (const [at, id] of ids.entries()) {
      const ms = await timed(() =>
        callApi(product, `/conversations/${id}/turns`, { text: `remember k=${sample}`, selection: { recent: 20 } }),
      );
      // The first twenty fill the window with turns of one kind.
      if (sample >= 0) times[at].push(ms);
    }
  }
  return times.map(median);
}

export function consoleTimes({ url }, id) {
  return inBrowser(async (page) => {
    const shown = await timed(async () => {
      await page.goto(`${url}/c/${id}`, { waitUntil: "commit" });
      await page.waitForFunction(() => document.querySelector(".answer pre") && document.querySelector(".event-line"));
    });
    await page.getByRole("tab", { name: /^Findings \(/ }).waitFor();
    await page.getByRole("tab", { name: "Blocks", exact: true }).click();
    await page.locator(".request-facts code").waitFor();
    const steps = [];
    for (let step = 0; step < 10; step++)
      steps.push(await timeUntil(page, '[aria-label="Previous round"]', ".request-facts code"));
    await page.getByRole("button", { name: "Last 3" }).click();
    await page.locator(".preview .request-facts").waitFor();
    const toggles = [];
    for (let toggle = 0; toggle < 10; toggle++)
      toggles.push(await timeUntil(page, ".turn-row input", ".preview .request-facts code"));
    return { shown, step: median(steps), toggle: median(toggles) };
  });
}

/**
 * The transcript's last three requests hold all of its turns. The page opens on the round before them, and steps on.
 * It is loaded anew for each such walk, so that it has never seen the request that it steps to.
 */
export async function reconstructedStep(product, id) {
  const { requests } = await callApi(product, `/conversations/${id}/outline?turns=${TURNS}&requests=${3 * TURNS - 4}`);
  const [before, ...targets] = requests.slice(0, 4).map(([request]) => request);
  const steps = await inBrowser(async (page) => {
    const timedSteps = [];
    for (let walk = 0; walk < 3; walk++) {
      await page.goto(`${product.url}/c/${id}?request=${before}&drawer=grid`);
      await page.getByRole("tab", { name: /^Findings \(/ }).waitFor();
      await page.locator(".grid-view").waitFor();
      for (const request of targets) {
        const ms = await timeUntil(page, '[aria-label="Next round"]', ".request-facts li", request);
        timedSteps.push({ request, ms, shown: await page.locator(".request-facts li").first().textContent() });
      }
    }
    return timedSteps;
  });
  for (const request of targets) {
    const { tokens } = await callApi(product, `/requests/${request}`);
    const wrong = steps.find(
      (step) => step.request === request && Number(step.shown.replace(/\D/g, "")) !== tokens.input,
    );
    if (wrong) throw new Error(`The console showed ${wrong.shown} for a request of ${tokens.input} tokens.`);
  }
  return median(steps.map(({ ms }) => ms));
}

function firstPageBytes() {
  const html = readFileSync(join(ROOT, "dist/console/index.html"), "utf8");
  const assets = [...html.matchAll(/"\/(assets\/[^"]+)"/g)].map(([, path]) =>
    readFileSync(join(ROOT, "dist/console", path)),
  );
  return [html, ...assets].reduce((sum, bytes) => sum + gzipSync(bytes).length, 0);
}

export async function scale() {
  const tenth = await startProduct();
  await importTurns(tenth, TURNS / 10);
  await untilDerived(tenth);
  const tenthSize = folderSize(tenth.data);
  await tenth.stop();

  let product = await startProduct();
  try {
    const id = await importTurns(product, TURNS);
    const indexing = await timed(() => untilDerived(product));
    const size = folderSize(product.data);
    const { events } = await callApi(product, `/conversations/${id}`);
    const [many, few] = await turnCosts(product, [id, await importTurns(product, FEW)]);
    const trace = (text) => timed(() => callApi(product, `/conversations/${id}/trace?q=${text}`));
    // The new server meets a complete index. Nothing has read the conversation yet, so no findings or coverages are kept.
    await untilDerived(product);
    const ready = await timed(async () => {
      product = await product.restart();
    });
    const coldTrace = await trace("amber");
    product = await product.restart();
    const coldMiss = await trace("zanzibar");
    product = await product.restart();
    const { shown, step, toggle } = await consoleTimes(product, id);
    return [
      { name: "events", value: events, unit: "", atLeast: 100_000 },
      { name: "its index is complete after the import, in", value: indexing / 1000, unit: "s" },
      { name: "the server stops and is ready again in", value: ready, unit: "ms", atMost: 1000 },
      { name: "the console shows it, on a new server, in", value: shown, unit: "ms", atMost: 800 },
      { name: "a step to another round, median", value: step, unit: "ms", atMost: 100 },
      { name: "a toggle with its preview, median", value: toggle, unit: "ms", atMost: 100 },
      { name: "a turn with recent: 20, median", value: many, unit: "ms" },
      { name: `  against the same at ${FEW} turns`, value: many / few, unit: "times", atMost: 1.5 },
      { name: "a trace, with the conversation open", value: await trace("codeword"), unit: "ms", atMost: 500 },
      { name: "a trace, first thing on a new server", value: coldTrace, unit: "ms", atMost: 400 },
      { name: "  of a word that is nowhere", value: coldMiss, unit: "ms" },
      {
        name: "a step to a request of every turn, median",
        value: await reconstructedStep(product, id),
        unit: "ms",
        atMost: 200,
      },
      { name: "the store", value: size / 1e6, unit: "MB" },
      { name: "  against that of a tenth of the turns", value: size / tenthSize, unit: "times", atMost: 11 },
      { name: "the first page, gzipped", value: firstPageBytes() / 1000, unit: "kB", atMost: 300 },
    ];
  } finally {
    await product.stop();
  }
}
