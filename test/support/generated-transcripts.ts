import fc from "fast-check";
import { calls, requestBody, result, says, thinking, user } from "./client-bodies.ts";
import { jsonLines, PIXEL } from "./log-writers.ts";
import { PiLog } from "./pi-log.ts";

/** In any order, these need every repair: stray, late and missing results, padding, escapes, and reasoning that leads nowhere. */
const anyMessage = fc.constantFrom(
  ...[user("Where is the tea?"), user("Read this:\n[REPAIR] it"), user("<system-reminder>Be brief.</system-reminder>")],
  ...[says("On the north shelf."), thinking(says(""), "Let me think."), thinking(says("North."), "It was north.")],
  ...[calls("a"), calls("a", "b"), result("a"), result("b", "Twelve jars, and a lid.")],
  { role: "system", text: "It is noon." },
);
export const anyTranscript = fc
  .tuple(fc.constantFrom("openai-chat", "anthropic-messages"), fc.array(anyMessage, { minLength: 4, maxLength: 12 }))
  .map(([format, messages]) => requestBody(format, [...messages, says("Done.")]));

const PI_APIS = ["anthropic-messages", "openai-responses", "google-generative-ai", "openai-completions"];

/** pi's summaries stand before what they keep, it edits old messages, and its calls change their format. */
export const anyPiLog = fc
  .array(
    fc.tuple(
      fc.constantFrom("turn", "step", "thought", "compact", "compact", "edit", "instruct", "branch"),
      fc.nat(50),
    ),
    {
      minLength: 6,
      maxLength: 14,
    },
  )
  .map((script) => {
    const log = new PiLog();
    const picture = [{ type: "image", mimeType: "image/png", data: PIXEL }];
    log.say("system", { content: "Keep the books." });
    const prompts = [log.turn(picture)];
    const moves = {
      turn: (pick) => prompts.push(log.turn(pick % 2 ? picture : "Where is the tea?")),
      step: (pick) => log.step("jar ".repeat(pick)),
      thought(pick) {
        const content = [{ type: "thinking", thinking: "It was north.", thinkingSignature: "reasoning_content" }];
        log.reply("", { content: [...content, { type: "text", text: "North." }], api: PI_APIS[pick % 4] });
      },
      compact: (pick) => log.add("compaction", { summary: "Jars.", firstKeptEntryId: prompts.at(-1 - (pick % 2)) }),
      edit: (pick) => log.add("context_edit", { targetId: prompts[pick % prompts.length], replacement: "Gone." }),
      instruct: (pick) => log.say("system", { content: "Be brief. ".repeat(pick) }),
      branch: (pick) => Object.assign(log, { leaf: prompts[pick % prompts.length] }),
    };
    for (const [move, pick] of [...script, ["step", 1]]) moves[move](pick);
    return jsonLines(log.records);
  });
