// A shared store: what a turn and a captured call cost there, and how soon a lost worker's turn is given up.
import { setTimeout as sleep } from "node:timers/promises";
import { findPostgres, startCluster } from "../scripts/postgres.mjs";
import { callApi, median, startCommand, startProduct, timed } from "./support.mjs";

const TURNS = 40;
const CLIENTS = 8;
const CALLS = 100;

async function converse(server, turns) {
  const { id } = await callApi(server, "/conversations", {});
  const times = [];
  for (let turn = 0; turn < turns; turn++)
    times.push(await timed(() => callApi(server, `/conversations/${id}/turns`, { text: `remember k${turn}=${turn}` })));
  return times;
}

async function turnsASecond(server) {
  const each = TURNS / 2;
  return (
    (CLIENTS * each * 1000) /
    (await timed(() => Promise.all(Array.from({ length: CLIENTS }, () => converse(server, each)))))
  );
}

async function callsASecond({ url }) {
  const client = async (name) => {
    const messages = [];
    for (let call = 0; call < CALLS / 4; call++) {
      messages.push({ role: "user", content: `remember ${name}${call}=${call}` });
      const response = await fetch(`${url}/proxy/fixture/v1/chat/completions`, {
        method: "POST",
        body: JSON.stringify({ model: "m", messages }),
      });
      messages.push((await response.json()).choices[0].message);
    }
  };
  // Listing waits until every call is stitched.
  return (
    (CALLS * 1000) /
    (await timed(() => Promise.all([..."abcd"].map(client)).then(() => callApi({ url }, "/conversations"))))
  );
}

/** A paused process stands for one on a machine that has gone: only its silence tells. */
async function secondsToGiveUp(server, worker) {
  const { id } = await callApi(server, "/conversations", {});
  const ended = callApi(server, `/conversations/${id}/turns`, { text: 'call wait {"seconds": 120}' });
  while (!(await callApi(server, `/conversations/${id}/turns`)).items[0]?.worker) await sleep(50);
  worker.child.kill("SIGSTOP");
  const ms = await timed(() => ended);
  return (await ended).status === "interrupted" ? ms / 1000 : Number.POSITIVE_INFINITY;
}

export async function postgres() {
  const programs = findPostgres();
  if (!programs) {
    console.log("  Skipped: PostgreSQL's initdb is not on this machine.");
    return [];
  }
  const cluster = await startCluster(programs);
  const shared = ["--database-url", cluster.url];
  const server = await startProduct(...shared, "--workers", "0");
  const worker = await startCommand("worker", ...shared);
  try {
    return [
      { name: "a fixture turn through the queue, median", value: median(await converse(server, TURNS)), unit: "ms" },
      { name: `turns from ${CLIENTS} clients, on one worker`, value: await turnsASecond(server), unit: "per s" },
      { name: "captured calls from 4 clients, with stitching", value: await callsASecond(server), unit: "per s" },
      {
        name: "a silent worker's turn is interrupted after",
        value: await secondsToGiveUp(server, worker),
        unit: "s",
        atMost: 30,
      },
    ];
  } finally {
    await Promise.all([worker.stop("SIGKILL"), server.stop()]);
    cluster.remove();
  }
}
