import {
  countBlocks,
  type Event,
  groupByTurn,
  measureTurns,
  NO_EXCLUSIONS,
  type PartTokens,
  renderFront,
  renderTurn,
  sumTokens,
  type TokenCounter,
  textOf,
} from "@context-lab/core";
import type { Recipe, TurnCount } from "@context-lab/store";
import { CODECS } from "@context-lab/wire";
import type { ImportedConversation } from "./importer.ts";

const UNKNOWN_MODEL = "unknown";

function outcomeOf(message: Event & { type: "model.message" }, next: Event | undefined): string {
  return textOf(message.parts) || (next?.type === "tool.call" ? `Calls ${next.name} ${next.arguments}` : "");
}

/** One reconstructed request for each model message. Its sizes are running sums, so a transcript is read only once. */
export async function recipesOf(
  { events, format, model }: ImportedConversation,
  count: TokenCounter,
): Promise<Recipe[]> {
  const { dialect } = CODECS[format];
  const turns = groupByTurn(events);
  const front = sumTokens(
    await countBlocks(renderFront(turns.get(0) ?? [], null, dialect, NO_EXCLUSIONS).blocks, count),
  );
  turns.delete(0);

  const recipes: Recipe[] = [];
  let history = 0;
  for (const [turn, own] of turns) {
    const sizes = new Map<number, number>();
    let seq = 0;
    for (const block of await countBlocks(renderTurn(own, dialect, NO_EXCLUSIONS).blocks, count)) {
      seq = block.events[0] ?? seq;
      sizes.set(seq, (sizes.get(seq) ?? 0) + block.tokens);
    }
    let soFar = 0;
    let round = 0;
    for (const [index, event] of own.entries()) {
      if (event.type === "model.message") {
        const partTokens: PartTokens = { front, history, turn: soFar, sources: 0, live: 0 };
        const outcome = outcomeOf(event, own[index + 1]);
        const place = { turn, round: ++round, upTo: event.seq - 1, at: event.at };
        recipes.push({ ...place, format, model: model ?? UNKNOWN_MODEL, partTokens, outcome });
      }
      soFar += sizes.get(event.seq) ?? 0;
    }
    history += soFar;
  }
  return recipes;
}

export async function turnCounts(events: readonly Event[], count: TokenCounter): Promise<TurnCount[]> {
  const lastSeqs = new Map(events.map(({ turn, seq }) => [turn, seq]));
  return [...(await measureTurns(events, count))].map(([turn, tokens]) => ({
    turn,
    tokens,
    lastSeq: lastSeqs.get(turn) ?? 0,
  }));
}
