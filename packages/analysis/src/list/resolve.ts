import { allPages, type Conversation, excerpt, plural, UserError } from "@context-lab/core";
import type { Records } from "../conversation/inspector.ts";
import { sortFamilies } from "./choose.ts";
import { topFamilies } from "./families.ts";

const MOST_NAMED = 10;

/** Whether a text has the whole form of the ids that a store makes. */
export function isWholeId(given: string): boolean {
  return /^c_[0-9a-f]{16}$/.test(given);
}

function ambiguous(given: string, matches: readonly Conversation[]): UserError {
  const named = matches.slice(0, MOST_NAMED).map(({ id, title }) => `${id} (${excerpt(title, 40)})`);
  const more = matches.length > named.length ? `, and ${matches.length - named.length} more` : "";
  return new UserError(
    "invalid-input",
    `${excerpt(given, 60)} begins the ids of ${plural(matches.length, "conversation")}: ${named.join(", ")}${more}. Give more of the id.`,
  );
}

/**
 * The id that someone means by an id, by the start of one, with or without its `c_`, or by `latest`, the top-level
 * conversation that was active last. A whole id costs no read, so it is whoever uses it that finds it missing.
 */
export async function resolveConversation(store: Pick<Records, "listConversations">, given: string): Promise<string> {
  if (isWholeId(given)) return given;
  const newestFirst = (await allPages((after) => store.listConversations({ after }))).reverse();
  if (newestFirst.some(({ id }) => id === given)) return given;
  if (given === "latest") {
    const [latest] = sortFamilies(topFamilies(newestFirst), { sort: "active" });
    if (latest) return latest.conversation.id;
    throw new UserError("not-found", "The store has no conversation, so none is the latest.");
  }
  // An empty variable in a script must not name the only conversation.
  if (given === "" || (given === "c_" && newestFirst.length === 1))
    throw new UserError("not-found", "The conversation's id is empty. Give an id, its start, or latest.");
  const matches = newestFirst.filter(({ id }) => id.startsWith(given) || id.startsWith(`c_${given}`));
  if (matches.length > 1) throw ambiguous(given, matches);
  if (matches[0]) return matches[0].id;
  throw new UserError(
    "not-found",
    `No conversation has the id ${excerpt(given, 60)}, or one that begins so. \`context-lab list\` shows them.`,
  );
}

/** The ids of a conversation's rounds. A request's number is its place among these, counted from 1. */
export async function roundIds(store: Pick<Records, "listRequestHeads">, conversation: string): Promise<string[]> {
  const requests = await allPages((after) => store.listRequestHeads(conversation, { after }));
  return requests.filter(({ purpose }) => purpose === "round").map(({ id }) => id);
}

/** The id that someone means by a request's number in a conversation, by `latest`, or by the id of any of its requests. */
export async function resolveRequest(
  store: Pick<Records, "listRequestHeads" | "getRequest">,
  conversation: string,
  given: string | number,
): Promise<string> {
  const name = String(given);
  if (name.startsWith("r_")) {
    const owner = (await store.getRequest(name)).summary.conversation;
    if (owner === conversation) return name;
    throw new UserError("invalid-input", `The request ${name} belongs to ${owner}, and not to ${conversation}.`);
  }
  if (name !== "latest" && !/^\d+$/.test(name))
    throw new UserError(
      "invalid-input",
      `"${excerpt(name, 60)}" names no request. Give its number in the conversation, its id, or latest.`,
    );
  const rounds = await roundIds(store, conversation);
  const id = name === "latest" ? rounds.at(-1) : rounds[Number(name) - 1];
  if (id) return id;
  throw new UserError(
    "not-found",
    rounds.length === 0
      ? `${conversation} has no request yet.`
      : `${conversation} has no request ${excerpt(name, 20)}. It has ${plural(rounds.length, "request")}, numbered from 1.`,
  );
}
