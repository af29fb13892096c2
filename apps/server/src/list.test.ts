import { textParts } from "@context-lab/core";
import { serveRuntime } from "@context-lab/test/api-client";
import { buildDerived, ENGINES, openOn } from "@context-lab/test/derived";
import { describe, expect, test } from "vitest";

const idOf = (start) => `c_${start.padEnd(16, "0")}`;

/** One turn on a day of March, with a round for each size. */
function add({ store }, start, day, { said = ["Hello."], sizes = [], ...fields } = {}) {
  const at = `2026-03-${String(day).padStart(2, "0")}T12:00:00.000Z`;
  return store.create(async (create) => {
    const writer = await create({ id: idOf(start), title: start, origin: "import", createdAt: at, ...fields });
    const events = said.map((each) => (each.type ? each : { type: "user.message", parts: textParts(each) }));
    await writer.append(events.map((event) => ({ ...event, turn: 1, at })));
    await writer.addReconstructed(
      sizes.map((input, index) => ({
        ...{ round: index + 1, at, turn: 1, upTo: 1, format: "openai-chat", model: "small", outcome: "" },
        partTokens: { front: 0, history: 0, turn: 1, sources: 0, live: 0 },
        usage: { input, output: 1, cacheRead: 0, cacheWritten: 0, billing: { charges: [], dollars: input / 1000 } },
      })),
    );
  });
}

const below = (start, kind = "sub-agent") => ({ parent: { id: idOf(start), seq: 1, kind } });

describe.each(ENGINES)("on %s", (engine) => {
  async function served() {
    const runtime = await openOn(engine);
    await add(runtime, "aa1", 1, { agent: "Claude Code", project: "/work/shop", sizes: [1000, 2000] });
    await add(runtime, "aa2", 3, { agent: "Codex", project: "C:\\work\\workshop", sizes: [4000] });
    await add(runtime, "b1", 2, { ...below("aa1"), sizes: [5000] });
    await add(runtime, "b2", 9, below("b1", "side-job"));
    await add(runtime, "f", 4, below("aa2", "fork"));
    const { api } = await serveRuntime(runtime);
    const titles = async (query) => (await api(`GET /api/conversations${query}`)).body.items.map(({ title }) => title);
    return { runtime, api, titles };
  }

  test("the list is filtered and sorted, and a top-level row counts all that is below it", async () => {
    const { runtime, api, titles } = await served();
    expect((await api("GET /api/conversations")).body).toEqual(await runtime.store.listConversations());
    const { body } = await api("GET /api/conversations?top=true&limit=2");
    expect(body.items).toMatchObject([
      {
        ...{ title: "aa1", activeAt: "2026-03-09T12:00:00.000Z", children: [idOf("b1"), idOf("b2")] },
        totals: { requests: 3, input: 8000, peak: 2000, cost: 8 },
      },
      { title: "f", children: [], totals: { requests: 0, peak: null, cost: null } },
    ]);
    const expected = {
      [`top=true&after=${body.next}`]: ["aa2"],
      "top=true&agent=claude-code": ["aa1"],
      "top=true&project=shop": ["aa1"],
      "top=true&project=work/workshop": ["aa2"],
      "top=true&project=%25": [],
      "top=true&since=2026-03-04": ["aa1", "f"],
      "top=true&since=2026-03-04T14:00:00%2B01:00": ["aa1"],
      "top=true&sort=peak": ["aa2", "aa1", "f"],
      "top=true&sort=cost&order=asc": ["aa2", "aa1", "f"],
      "top=true&sort=title": ["aa1", "aa2", "f"],
      "since=2026-03-04": ["aa1", "b1", "b2", "f"],
    };
    for (const [query, listed] of Object.entries(expected)) expect(await titles(`?${query}`), query).toEqual(listed);
    for (const query of ["since=last+week", "sort=size"])
      expect((await api(`GET /api/conversations?${query}`)).body.error.message).toContain(query.split("=")[0]);
    const ids = [idOf("b1"), idOf("e")];
    expect((await api("POST /api/list/totals", { ids })).body.items).toMatchObject([{ input: 5000 }, null]);
  });

  test("a conversation is named by the start of its id, or as the latest", async () => {
    const { api, titles } = await served();
    const named = async (given) => (await api(`GET /api/conversations/${given}`)).body;
    for (const given of ["latest", "aa1", "c_aa10"]) expect((await named(given)).title, given).toBe("aa1");
    expect((await api("GET /api/conversations/b1/totals")).body.input).toBe(5000);
    expect((await named("a1")).error.code).toBe("not-found");
    expect((await named("%25")).error.code).toBe("not-found");

    const refused = await api("DELETE /api/conversations/aa");
    expect(refused.status).toBe(400);
    expect(refused.body.error.message).toContain(`${idOf("aa2")} (aa2), ${idOf("aa1")} (aa1)`);
    expect((await api("DELETE /api/conversations/latest")).body.deleted).toEqual(["aa1", "b1", "b2"].map(idOf));
    expect(await titles("")).toEqual(["aa2", "f"]);
  });

  test("a search says what each match is, and takes a few from each conversation across its pages", async () => {
    const runtime = await openOn(engine);
    await add(runtime, "a", 1, { said: ["Open rates.py"] });
    const said = [
      { type: "model.message", parts: [] },
      { type: "tool.call", step: 1, callId: "1", name: "lookup", arguments: '{"q":"rates.py"}' },
      { type: "tool.result", step: 1, call: 2, ok: true, parts: textParts("One line.\n<b>RATES.py</b> has 100%") },
      "rates.py again",
      "rates.py once more",
    ];
    await add(runtime, "b", 2, { said });
    await buildDerived(runtime);
    const { api } = await serveRuntime(runtime);
    const search = async (query) => (await api(`GET /api/search?${new URLSearchParams(query)}`)).body;
    const first = await search({ q: "rates.py", each: 3, limit: 2 });
    expect(first.items).toMatchObject([
      { conversation: idOf("b"), event: 2, turn: 1, kind: "call", tool: "lookup" },
      { event: 3, kind: "result", tool: "lookup", excerpt: "<b>RATES.py</b> has 100%" },
    ]);
    expect(await search({ q: "rates.py", each: 3, after: first.next })).toMatchObject({
      items: [{ event: 4 }, { conversation: idOf("a"), kind: "prompt" }],
      next: null,
    });
    expect((await search({ q: "rates.py" })).items).toHaveLength(5);
    expect((await search({ q: " " })).error.message).toContain("is empty");
  });
});

test("the sizes of many rounds keep their peak and their drop", async () => {
  const { runtime, api } = await serveRuntime();
  await add(runtime, "a", 1, { sizes: Array.from({ length: 120 }, (_, at) => (at % 100) + 1) });
  const [sizes] = (await api("POST /api/list/sizes", { ids: [idOf("a")] })).body.items;
  expect([sizes.length, sizes[49], sizes[50]]).toEqual([60, 100, 2]);
});
