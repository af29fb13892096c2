import { ROUTES } from "@context-lab/core";
import { expect, test } from "vitest";
import { converse } from "../../../packages/runtime/test/harness.ts";
import { dumpStore } from "../../../packages/store/test/database-file.ts";
import { serveRuntime } from "../test/client.ts";

const EVERY_ROUTE = [
  ...Object.values(ROUTES).map(({ method, path }) => `${method.toUpperCase()} ${path}`),
  ...["GET /", "GET /c/:id", "GET /assets/app.js", "GET /api/openapi.json", "OPTIONS /api/conversations"],
];

test.each([
  { host: "foreign.test" },
  { host: "localhost.foreign.test" },
  { host: "127.0.0.1.foreign.test:80" },
  { origin: "https://foreign.test" },
  { origin: "http://127.0.0.1:1" },
  { origin: "null" },
  { "sec-fetch-site": "cross-site" },
])("every route refuses %j", async (headers) => {
  const { api, runtime } = await serveRuntime();
  const { id } = await converse(runtime);
  const before = dumpStore(runtime.folder);
  for (const route of EVERY_ROUTE) {
    const response = await api(route.replace(":id", id), undefined, headers);
    expect(response, route).toMatchObject({ status: 403, body: { error: { code: "forbidden" } } });
    expect(response.headers).not.toHaveProperty("access-control-allow-origin");
  }
  expect(dumpStore(runtime.folder)).toBe(before);
});

test("the console's own requests pass, under either name, and so does a link from elsewhere", async () => {
  const { api, url } = await serveRuntime();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  for (const origin of [url, url.replace("127.0.0.1", "localhost")]) {
    expect((await api("POST /api/conversations", {}, { origin, host: new URL(origin).host })).status).toBe(201);
  }
  const link = { "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" };
  expect(await api("GET /c/any", undefined, link)).toMatchObject({ status: 200, body: "<title>console</title>" });
});

test("pages, assets, replies, streams and errors forbid framing and outside resources", async () => {
  const { url } = await serveRuntime();
  for (const path of ["/", "/assets/app.js", "/api/health", "/api/changes", "/api/nothing"]) {
    const { headers, body } = await fetch(url + path);
    await body.cancel();
    expect(Object.fromEntries(headers), path).toMatchObject({
      "x-frame-options": "DENY",
      "x-content-type-options": "nosniff",
    });
    expect(headers.get("content-security-policy")).toMatch(/default-src 'self'.*frame-ancestors 'none'/);
    expect(headers.get("content-security-policy")).not.toMatch(/\*|https?:|unsafe-eval/);
    expect(headers.has("access-control-allow-origin")).toBe(false);
  }
});

test("no file outside the console's folder is served", async () => {
  const { api } = await serveRuntime();
  expect((await api("GET /assets/app.js")).body).toBe("// app");
  for (const path of ["../../outside.txt", "..%2f..%2foutside.txt", "%2e%2e/%2e%2e/outside.txt"]) {
    expect((await api(`GET /assets/${path}`)).bytes.toString()).not.toContain("private");
  }
});
