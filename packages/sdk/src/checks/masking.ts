import { literalPattern } from "@context-lab/core";
import { replacerOf } from "@context-lab/share";
import type { CheckResult } from "./shapes.ts";

/** A shorter text is no secret, and to hide it would garble every sentence. */
const SHORTEST_SECRET = 4;
const LONGEST_PATTERN = 400;

/**
 * Takes the texts of `never` out of all that a result quotes, since it goes into logs and reports. A finding's evidence, a
 * title or another assertion's sentence may have one.
 */
export function withoutTexts(result: CheckResult, texts: readonly string[]): CheckResult {
  const secrets = texts.map((text) => text.trim()).filter(({ length }) => length >= SHORTEST_SECRET);
  if (secrets.length === 0) return result;
  const redact = replacerOf(secrets.map((value) => ({ value })));
  // A check matches in any case, and a redaction does not.
  const anyCase = new RegExp(secrets.map((text) => literalPattern(text.slice(0, LONGEST_PATTERN))).join("|"), "gi");
  const mask = (text: string): string =>
    redact(text)
      .replace(/\[redacted \d+\]/g, "[redacted]")
      .replace(anyCase, "[redacted]");
  const maskLink = (link: string): string =>
    link.replace(/&q=([^&]*)/, (all, text: string) =>
      mask(decodeURIComponent(text)) === decodeURIComponent(text) ? all : "",
    );
  return {
    ...result,
    assertions: result.assertions.map((each) => ({
      ...each,
      name: each.kind === "never" ? each.name : mask(each.name),
      message: mask(each.message),
      link: maskLink(each.link),
    })),
    items: result.items.map((each) => ({
      ...each,
      message: mask(each.message),
      evidence: mask(each.evidence),
      remedy: mask(each.remedy),
      group: mask(each.group),
    })),
    conversations: result.conversations.map((each) => ({
      ...each,
      title: mask(each.title),
      losses: each.losses.map((loss) => ({ ...loss, text: mask(loss.text) })),
    })),
  };
}
