import { hash } from "node:crypto";
import { packOutline, unpackOutline } from "@context-lab/api";
import { allPages, textParts } from "@context-lab/core";
import { queryValue, runSql } from "@context-lab/test/database-file";
import { HAS_POSTGRES, queryPostgres } from "@context-lab/test/databases";
import { scratchDatabase } from "@context-lab/test/postgres";
import { scratchFolder } from "@context-lab/test/scratch";
import { seeded } from "@context-lab/test/seeded";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { objectId } from "./conversations/objects.ts";
import { openStore } from "./index.ts";

const AT = "2026-03-02T14:00:00.000Z";
const AWKWARD = "a\0b\uffff0\uffffF '\"\\ $1 ; -- 🙂";
const LATER = () => Date.now() + 60_000;

const ENGINES = {
  SQLite: async () => {
    const folder = scratchFolder();
    return {
      place: folder,
      run: async (sql) => runSql(folder, sql),
      count: async (table) => queryValue(folder, `select count(*) from ${table}`),
    };
  },
  PostgreSQL: async () => {
    const url = await scratchDatabase();
    return {
      place: { url },
      run: (sql) => queryPostgres(url, `set search_path = context_lab; ${sql}`),
      count: async (table) => Number((await queryPostgres(url, `select count(*) from context_lab.${table}`))[0].count),
    };
  },
};

const prompt = (text, turn = 1) => ({
  type: "user.message",
  parts: textParts(text),
  agent: { name: "a", version: "1" },
  turn,
  at: AT,
});
const requestWith = (body, model = "m") => ({
  ...{ body, model, at: AT, round: 1, purpose: "round", replayOf: null, format: "openai-chat" },
  state: { turn: 1, upTo: 0, agent: null, live: null },
  derivation: { selection: null, turns: [], blocks: [], notes: [], liveView: null, sources: [], cache: null },
});
const create = (store) =>
  store.create(async (add) => (await add({ title: "t", origin: "lab", createdAt: AT })).conversation.id);

for (const [name, prepare] of Object.entries(ENGINES)) {
  describe.skipIf(name === "PostgreSQL" && !HAS_POSTGRES)(name, () => {
    const open = async (place) => {
      const store = await openStore(place);
      onTestFinished(() => store.close());
      return store;
    };
    const fresh = async () => {
      const database = await prepare();
      const store = await open(database.place);
      return { ...database, store, id: await create(store) };
    };

    test("the outline says of each request what its summary does", async () => {
      const { store, id } = await fresh();
      const usage = { input: 7, output: 3, cacheRead: null, cacheWritten: 0 };
      await store.write(id, async (writer) => {
        const answered = await writer.addCaptured(requestWith(Buffer.from("a"), AWKWARD));
        await writer.finishRequest(answered, { status: "answered", text: "Yes.", usage, stop: "end", response: null });
        const failed = await writer.addCaptured({ ...requestWith(Buffer.from("b")), round: null, purpose: "count" });
        await writer.finishRequest(failed, { status: "failed", text: 'No "room".', usage: null, response: null });
      });
      const [first, second] = (await store.listRequests(id, { replays: true })).items.map(
        ({ sha256, bytes, at, ...rest }) => rest,
      );
      expect(unpackOutline(await store.outline(id), id).requests).toEqual([
        { ...first, usage, stop: "end", outcome: null },
        { ...second, outcome: 'No "room".' },
      ]);
    });

    test("the outline has the rows that an exported page makes, from any request on", async () => {
      const { store, id } = await fresh();
      await store.write(id, async (writer) => {
        for (const [number, model] of ["b", AWKWARD, "b", "a", AWKWARD, "b"].entries()) {
          await writer.append([{ type: "user.message", parts: [], turn: number + 1, at: "2026-03-02T14:00:00.000Z" }]);
          const request = await writer.addCaptured({ ...requestWith(Buffer.from("a")), model });
          const status = number % 2 === 0 ? "failed" : "answered";
          await writer.finishRequest(request, { status, text: `${AWKWARD} ${number}`, usage: null, response: null });
        }
      });
      const [{ items: turns }, { items: requests }] = [await store.listTurns(id), await store.listRequests(id)];
      for (const skipped of [0, 1, 5, 6, 7]) {
        const outline = await store.outline(id, { turns: skipped, requests: skipped });
        expect(outline).toEqual(packOutline(outline.copy, turns.slice(skipped), requests.slice(skipped)));
      }
    });

    test("invariant 2: any bytes come back exactly, as a request, a response, a file and a captured call", async () => {
      const { store, id } = await fresh();
      const anyBytes = fc.oneof(
        fc.uint8Array({ maxLength: 300 }),
        fc.constantFrom([0], [0xff, 0xfe, 0, 0xc3], []).map((bytes) => Uint8Array.from(bytes)),
      );
      await fc.assert(
        fc.asyncProperty(anyBytes, async (given) => {
          const bytes = Buffer.from(given);
          const object = { type: "blob", bytes };
          const request = await store.write(id, async (writer) => {
            const saved = await writer.addCaptured(requestWith(bytes));
            await writer.finishRequest(saved, {
              status: "answered",
              text: "",
              usage: null,
              response: { status: 200, body: bytes },
            });
            await writer.putObjects(new Map([[objectId(object), object]]));
            return saved;
          });
          expect(await store.getRequest(request)).toMatchObject({
            saved: { body: bytes },
            summary: { sha256: hash("sha256", bytes) },
          });
          expect((await store.getResponse(request)).response.body).toEqual(bytes);
          expect([...(await store.getObjects(id, [objectId(object)])).values()]).toEqual([object]);
        }),
        seeded(25),
      );
      const call = await store.inbox.save({ exchange: { upstream: AWKWARD } }, Buffer.from([0, 0xff]));
      await store.inbox.end(call, {
        at: AT,
        response: { status: 200, headers: {}, body: Buffer.from([0xc3, 0]) },
        broken: null,
      });
      expect(await store.inbox.next(await store.inbox.horizon())).toMatchObject({
        exchange: { upstream: AWKWARD },
        ending: { response: { body: Buffer.from([0xc3, 0]) } },
      });
      expect(await store.verify()).toEqual([]);
    });

    test("text with NUL, quotes and half a surrogate pair stays as it is", async () => {
      const { store, id } = await fresh();
      const request = await store.write(id, async (writer) => {
        await writer.append([prompt(`${AWKWARD}\ud800`)]);
        return writer.addCaptured(requestWith(Buffer.from("{}"), AWKWARD));
      });
      await store.saveAgent({ name: "a", version: "1", yaml: AWKWARD });
      await store.putSetting("prices", AWKWARD);
      await store.setBookmark(request, { note: AWKWARD });
      expect([
        (await store.listEvents(id)).items[0].parts[0].text,
        (await store.getRequest(request)).summary.model,
        (await store.savedAgents())[0].yaml,
        await store.getSetting("prices"),
        (await store.listBookmarks(id))[0].note,
      ]).toEqual([`${AWKWARD}\ud800`, AWKWARD, AWKWARD, AWKWARD, AWKWARD]);
    });

    test("an odd id is not found, and a huge number or an empty list finds nothing", async () => {
      const { store, id } = await fresh();
      await expect(store.getConversation(AWKWARD)).rejects.toMatchObject({ code: "not-found" });
      expect(await store.listEvents(id, { after: "999999999999999" })).toEqual({ items: [], next: null });
      expect(await store.history(id).eventsAt([Number.MAX_SAFE_INTEGER])).toEqual([]);
      expect(await store.eventsOfTypes(id, [])).toEqual([]);
    });

    test("invariant 1: the database itself refuses to change or remove an event", async () => {
      const { store, id, run } = await fresh();
      await store.write(id, (writer) => writer.append([prompt("a")]));
      for (const sql of ["update events set turn = 2", "delete from events"])
        await expect(run(sql)).rejects.toThrow("history only grows");
    });

    test("a write that fails leaves nothing", async () => {
      const { store, id, count } = await fresh();
      await expect(
        store.write(id, (writer) => writer.append([prompt("a")]).then(() => Promise.reject(new Error("no")))),
      ).rejects.toThrow("no");
      expect([await count("events"), await count("chunks"), (await store.getConversation(id)).events]).toEqual([
        0, 0, 0,
      ]);
    });

    test("stores that open and write at the same time migrate once, and number events without a gap", async () => {
      const { place } = await prepare();
      const stores = await Promise.all([1, 2, 3, 4].map(() => open(place)));
      const id = await create(stores[0]);
      const { cursor } = await stores[3].changesSince(null);
      await Promise.all(
        stores.flatMap((store, at) =>
          [1, 2, 3, 4, 5].map((each) => store.write(id, (writer) => writer.append([prompt(`${at} ${each}`)]))),
        ),
      );
      const events = await allPages((after) => stores[1].listEvents(id, { after, limit: 7 }));
      expect(events.map(({ seq }) => seq)).toEqual(Array.from({ length: 20 }, (_, at) => at + 1));
      expect(await stores[3].changesSince(cursor)).toEqual({ cursor: cursor + 20, conversations: [id] });
      expect(await stores[2].verify()).toEqual([]);
    });

    test("one turn runs at a time, and a holder whose lease ran out cannot write", async () => {
      const { store, id, place } = await fresh();
      const other = await open(place);
      const lease = await store.write(id, async (writer) => {
        await writer.append([prompt("a")]);
        return writer.acquire("turn");
      });
      const request = await store.writeUnder(lease, (writer) =>
        writer.saveRequest(lease, requestWith(Buffer.from("{}"))),
      );
      await expect(other.write(id, (writer) => writer.acquire("turn"))).rejects.toMatchObject({ code: "turn-running" });
      expect(await other.recover()).toEqual([]);
      expect(await other.recover(LATER())).toEqual([id]);
      await expect(store.writeUnder(lease, (writer) => writer.append([prompt("b")]))).rejects.toMatchObject({
        code: "lease-lost",
      });
      expect([(await store.listTurns(id)).items[0].status, (await store.getRequest(request)).summary.status]).toEqual([
        "interrupted",
        "interrupted",
      ]);
    });

    test("deleting a conversation frees what only it used", async () => {
      const { store, id, count } = await fresh();
      const kept = await create(store);
      await store.write(kept, (writer) => writer.append([prompt("shared")]));
      await store.write(id, (writer) => writer.append([prompt("shared"), prompt("own", 2)]));
      await store.deleteConversation(id);
      expect([await count("events"), await count("chunks"), await store.verify()]).toEqual([1, 1, []]);
    });

    test("sub-agents go with their parent to any depth, or none goes, and forks stay", async () => {
      const { store, id, count } = await fresh();
      const below = (above, kind) =>
        store.create(async (add) => {
          const writer = await add({
            title: kind,
            origin: "capture",
            createdAt: AT,
            parent: { id: above, seq: 1, kind },
          });
          await writer.append([prompt(kind)]);
          return writer.conversation.id;
        });
      const child = await below(id, "sub-agent");
      const grandchild = await below(child, "sub-agent");
      const fork = await below(child, "fork");
      const ofFork = await below(fork, "sub-agent");
      const lease = await store.write(grandchild, (writer) => writer.acquire("turn"));
      await expect(store.deleteConversation(id)).rejects.toThrow(/turn of “sub-agent” has ended/);
      expect(await count("conversations")).toBe(5);

      await store.write(grandchild, (writer) => writer.release(lease));
      const { cursor } = await store.changesSince(null);
      expect(await store.deleteConversation(id)).toEqual([id, child, grandchild]);
      expect((await store.changesSince(cursor)).conversations.sort()).toEqual([id, child, grandchild].sort());
      expect((await store.listConversations()).items.map((each) => each.id)).toEqual([fork, ofFork]);
      expect([await count("events"), await store.verify()]).toEqual([2, []]);
    });

    test("a case that is recorded twice counts once", async () => {
      const { store } = await fresh();
      const data = Buffer.from("[]");
      const run = await store.experiments.create({ dataHash: hash("sha256", data) }, "f", data);
      for (const answer of ["first", "second"])
        await store.experiments.record(run, [{ kind: "case", position: 0, data: answer }]);
      expect([(await store.experiments.get(run.id)).done, await store.experiments.records(run.id, "case")]).toEqual([
        1,
        new Map([[0, "first"]]),
      ]);
    });

    test("verify finds a changed chunk", async () => {
      const { store, id, run } = await fresh();
      await store.write(id, (writer) => writer.append([prompt("a")]));
      await run("update chunks set deflated = hash");
      expect(await store.verify()).toContain("chunk 1 does not match its hash");
    });

    test("a store from a newer version is refused untouched", async () => {
      const { place, run, count } = await fresh();
      await run("update counters set value = 999 where name = 'schema'");
      await expect(openStore(place)).rejects.toThrow(/written by a newer Context Lab \(store version 999/);
      expect(await count("counters where value = 999")).toBe(1);
    });
  });
}
