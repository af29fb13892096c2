import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "@context-lab/core";
import { verify } from "@context-lab/sdk";
import { CallReader } from "@context-lab/store";
import { serveCommand } from "@context-lab/test/command";
import { inDatabase } from "@context-lab/test/database-file";
import { queryPostgres } from "@context-lab/test/databases";
import { mockProvider, upstreamFlags } from "@context-lab/test/mock-provider";
import { postgresTest, scratchDatabase } from "@context-lab/test/postgres";
import { scratchFolder } from "@context-lab/test/scratch";
import { seeded } from "@context-lab/test/seeded";
import { spareFiles, spooledFiles } from "@context-lab/test/spool";
import { Workloads } from "@context-lab/test/workloads";
import { expect, test } from "vitest";

const KINDS = ["stream", "capture", "turn", "import", "publish"];
const KILLS_A_STORE = 10;
const PATIENCE = { timeout: 60_000, interval: 50 };
const { seed, numRuns: kills } = seeded(KINDS.length);

/** From 0 up to 1, and the same for the same seed and words. */
const chance = (...words) => Number.parseInt(sha256(Buffer.from([seed, ...words].join())).slice(0, 8), 16) / 2 ** 32;

/** What a killed server has left half done in its store. */
const TRACES = {
  "open turn": "select 1 from leases where subject = 'turn'",
  "model call without a reply": "select 1 from requests where status = 'saved' and fence is not null",
  "captured call without a reply": "select 1 from captures where ending is null",
  "captured call not stitched": "select 1 from captures where ending is not null",
  "half a log": "select 1 from leases where subject = 'import'",
  "publish without a result": `select 1 from conversations join events on conversation = key and seq = conversations.events
    where type = 'tool.call' and data like '%react.publish%'`,
};

function spoolTrace(file) {
  const reader = new CallReader(file);
  reader.readOn();
  if (!reader.request) return "spooled request that is torn";
  if (reader.ending) return "spooled call with its whole reply";
  return reader.pieces.length > 0 ? "spooled call with part of its reply" : "spooled call without a reply";
}

async function tracesIn(data, databaseUrl) {
  const found = new Set(spooledFiles(data).map(spoolTrace));
  if (spareFiles(data).length > 0) found.add("spare file");
  for (const [trace, query] of Object.entries(TRACES)) {
    const rows = databaseUrl
      ? await queryPostgres(`${databaseUrl}?options=-csearch_path%3Dcontext_lab`, query)
      : inDatabase(data, (db) => db.prepare(query).all());
    if (rows.length > 0) found.add(trace);
  }
  return found;
}

/**
 * Keeps a server at work, and kills it inside a piece of the given kind, at a random share of the time that the last such
 * piece took. Every other round of kills has all kinds going at once. Returns the kinds that were under way.
 */
async function killDuring(kind, kill, server, workloads) {
  const open = new Set();
  let [took, killed] = [null, null];
  let share = chance(kill, "share");
  workloads.span = (each) => {
    const start = performance.now();
    const strike = () => {
      killed ??= { during: [...open], ended: server.stop("SIGKILL") };
    };
    const timer = each === kind && took !== null ? setTimeout(strike, took * share) : null;
    open.add(each);
    return () => {
      open.delete(each);
      clearTimeout(timer);
      if (timer) share *= 0.9;
      if (each === kind) took = performance.now() - start;
    };
  };
  const going = Math.floor(kill / KINDS.length) % 2 === 0 ? [kind] : KINDS;
  await Promise.all(
    going.map(async (each) => {
      try {
        while (!killed) await workloads[each](server.api, chance(kill, "log") < 0.7);
      } catch (error) {
        if (!killed || !/^(ECONNRESET|ECONNREFUSED|EPIPE)$/.test(error.code)) throw error;
      }
    }),
  );
  await killed.ended;
  return killed.during;
}

async function killOneStore(numbers, count, databaseUrl) {
  const [data, workloads] = [scratchFolder(), new Workloads()];
  const mock = await mockProvider(workloads.answer);
  const flags = upstreamFlags(mock.url).flatMap((flag) => ["--upstream", flag]);
  const serve = () => serveCommand(data, ...flags, ...(databaseUrl ? ["--database-url", databaseUrl] : []));
  const expectVerified = async (when) => expect(await verify({ data, databaseUrl }), when).toEqual([]);
  let server = await serve();
  for (const kill of numbers) {
    const kind = KINDS[kill % KINDS.length];
    const during = await killDuring(kind, kill, server, workloads);
    expect(during).toContain(kind);
    expect(server.printed.stderr).toBe("");
    for (const each of during) count(`during: ${each}`);

    await expectVerified(`after kill ${kill} of seed ${seed}`);
    for (const trace of await tracesIn(data, databaseUrl)) count(`left: ${trace}`);
    server = await serve();
    // The API waits only so long for the stitcher, and on PostgreSQL a turn that was still in the queue now runs.
    await expect.poll(() => tracesIn(data, databaseUrl), PATIENCE).toEqual(new Set());
    await workloads.check(server.api, mock.calls);
    const scratch = join(data, "scratch");
    expect(existsSync(scratch) ? readdirSync(scratch) : []).toEqual([]);
  }
  await workloads.turn(server.api);
  expect(await server.stop("SIGTERM")).toBe(0);
  await expectVerified("after the last recovery");
  count("pieces of work checked", workloads.promises.length);
  count("requests that the mock received", mock.calls.length);
  mock.close();
}

async function killRun(total, newDatabase) {
  const tally = {};
  const count = (name, more = 1) => Object.assign(tally, { [name]: (tally[name] ?? 0) + more });
  const numbers = Array.from({ length: total }, (_, kill) => kill);
  while (numbers.length > 0) await killOneStore(numbers.splice(0, KILLS_A_STORE), count, await newDatabase?.());
  if (process.env.RUNS) console.table(Object.fromEntries(Object.entries(tally).sort()));
}

const timeout = 60_000 * (kills + 1);
const sharedKills = Math.ceil(kills / 4);

test(`invariant 2: ${kills} kills on SQLite lose nothing`, { timeout }, () => killRun(kills));
postgresTest(`invariant 2: ${sharedKills} kills on PostgreSQL lose nothing`, { timeout }, () =>
  killRun(sharedKills, scratchDatabase),
);
