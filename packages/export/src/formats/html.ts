import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Chunks, type Content, countKey, type Showing } from "@context-lab/archive";
import { type HeaderMap, measureTurns, summaryBlockText, type TokenCounter } from "@context-lab/core";
import { ChunkPool } from "../chunk-pool.ts";
import { unpacked } from "../redaction/bodies.ts";
import type { ExportSource } from "./writer.ts";

async function showingOf({ archive, inspector }: ExportSource): Promise<Showing> {
  const counts: Showing["counts"] = {};
  const turnTokens: Showing["turnTokens"] = {};
  for (const { conversation, events, summaries } of archive.conversations) {
    const tally = inspector.meter.tally(conversation.id);
    const count: TokenCounter = async (texts) => {
      const sizes = await tally.count(texts);
      for (const [at, text] of texts.entries()) counts[countKey(text)] = sizes[at] ?? 0;
      return sizes;
    };
    await count(summaries.map(({ text }) => summaryBlockText(text)));
    turnTokens[conversation.id] = Object.fromEntries(await measureTurns(events, count));
  }

  const [chunks, pool] = [new Chunks(archive.chunks), new ChunkPool(archive.chunks)];
  const decoded: Showing["decoded"] = {};
  const unpack = (content: Content | undefined, headers: HeaderMap | undefined): void => {
    if (!content || !headers?.["content-encoding"]) return;
    const bytes = chunks.bytes(content);
    decoded[hash("sha256", bytes, "hex")] = pool.putCut(unpacked(bytes, headers) ?? bytes);
  };
  for (const { saved, response } of archive.conversations.flatMap(({ requests }) => requests)) {
    unpack(saved?.body, saved?.exchange?.headers);
    unpack(response?.body, response?.headers);
  }
  return {
    archive: { ...archive, chunks: pool.chunks },
    counts,
    turnTokens,
    decoded,
    prices: await inspector.prices(),
  };
}

/** The console in one file. The conversation is gzipped and in base64, so no text of it can become markup. */
export async function* writeHtml(source: ExportSource): AsyncIterable<string> {
  const read = (name: string): Promise<string> => readFile(join(source.distFolder, "page", name), "utf8");
  // These would end the element, or make the parser look for another script in it.
  const script = (await read("page.js")).replace(/<(?=\/?script|!--)/gi, "\\x3c");
  const policy = `default-src 'none'; script-src 'sha256-${hash("sha256", script, "base64")}'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'`;
  const data = gzipSync(JSON.stringify({ ...(await showingOf(source)), trace: source.trace }));
  yield `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta name="generator" content="Context Lab ${source.version}">
<link rel="icon" href="data:,">
<title>Context Lab</title>
<style>${await read("page.css")}</style>
</head>
<body>
<div id="root">This page needs JavaScript. If that is on, the file is cut short: get it again.</div>
<script type="application/gzip" id="data">${data.toString("base64")}</script>
<script type="module">${script}</script>
</body>
</html>
`;
}
