import {
  type Bookmark,
  type Conversation,
  type Event,
  type EventOf,
  type EventType,
  excerpt,
  fromRanges,
  type GitObject,
  type History,
  indexTurns,
  isSettled,
  memoryHistory,
  type Outline,
  type OutlineQuery,
  type Page,
  type PageQuery,
  type Provenance,
  packOutline,
  pageOf,
  type RequestOutcome,
  type RequestSummary,
  readProvenance,
  type SavedRequest,
  type TurnEntry,
  UserError,
} from "@context-lab/core";
import type { Records, RequestReading } from "@context-lab/inspect";
import { Chunks } from "./content.ts";
import type { Archive, ArchivedConversation, ArchivedRequest, Showing } from "./format.ts";

export interface OpenedRecord {
  summary: RequestSummary;
  saved: SavedRequest | null;
  response: RequestOutcome["response"];
}

export function openRecord(chunks: Chunks, { summary, saved, response }: ArchivedRequest): OpenedRecord {
  return {
    summary,
    saved: saved && {
      ...readProvenance(chunks.bytes(saved.provenance)),
      body: chunks.bytes(saved.body),
      context: saved.context && chunks.bytes(saved.context),
      exchange: saved.exchange,
    },
    response: response && { ...response, body: chunks.bytes(response.body) },
  };
}

interface Held extends ArchivedConversation {
  history: History;
  /** Those of the archive, and the replays that were added. */
  listed: RequestSummary[];
}

/** An archive, read as a store is. Replays can be added, and stay in memory. */
export class ArchiveRecords implements Records {
  private readonly chunks: Chunks;
  private readonly turnTokens: Showing["turnTokens"];
  private readonly held = new Map<string, Held>();
  private readonly requests = new Map<string, ArchivedRequest>();
  private readonly added = new Map<string, OpenedRecord>();

  constructor(archive: Archive, turnTokens: Showing["turnTokens"] = {}) {
    this.chunks = new Chunks(archive.chunks);
    this.turnTokens = turnTokens;
    for (const each of archive.conversations) {
      const listed = each.requests.map(({ summary }) => summary);
      this.held.set(each.conversation.id, { ...each, history: memoryHistory(each.events), listed });
      for (const request of each.requests) this.requests.set(request.summary.id, request);
    }
  }

  private find<T>(all: ReadonlyMap<string, T>, id: string): T {
    const found = all.get(id);
    if (found) return found;
    throw new UserError("not-found", `This file holds nothing with the id ${excerpt(id, 60)}.`);
  }

  private open(id: string): OpenedRecord {
    return this.added.get(id) ?? openRecord(this.chunks, this.find(this.requests, id));
  }

  add(record: OpenedRecord): void {
    this.added.set(record.summary.id, record);
    this.find(this.held, record.summary.conversation).listed.push(record.summary);
  }

  async getConversation(id: string): Promise<Conversation> {
    return this.find(this.held, id).conversation;
  }

  async listConversations(query: PageQuery = {}): Promise<Page<Conversation>> {
    return pageOf(
      [...this.held.values()].map(({ conversation }) => conversation),
      query,
    );
  }

  async listTurns(id: string, query: PageQuery = {}): Promise<Page<TurnEntry>> {
    const { items, next } = pageOf(indexTurns(this.find(this.held, id).events, undefined), query);
    return {
      items: items.map((entry) => ({
        ...entry,
        tokens: (isSettled(entry) ? this.turnTokens[id]?.[entry.turn] : null) ?? null,
      })),
      next,
    };
  }

  async outline(id: string, { turns, requests }: OutlineQuery = {}): Promise<Outline> {
    const { items } = await this.listTurns(id, { limit: Number.POSITIVE_INFINITY });
    return packOutline(items.slice(turns), this.find(this.held, id).listed.slice(requests));
  }

  async listEvents(id: string, query: PageQuery = {}): Promise<Page<Event>> {
    return pageOf(this.find(this.held, id).events, query);
  }

  async eventsOfTypes<T extends EventType>(id: string, types: readonly T[]): Promise<EventOf<T>[]> {
    return this.find(this.held, id).events.filter((event): event is EventOf<T> =>
      types.some((type) => type === event.type),
    );
  }

  history(id: string): History {
    const sizes = this.turnTokens[id] ?? {};
    return {
      ...this.find(this.held, id).history,
      turnTokens: async (turns) =>
        new Map(fromRanges(turns).flatMap((turn) => (sizes[turn] === undefined ? [] : [[turn, sizes[turn]]]))),
    };
  }

  async listRequests(id: string, query: PageQuery & { replays?: boolean } = {}): Promise<Page<RequestSummary>> {
    return pageOf(
      this.find(this.held, id).listed.filter(({ purpose }) => query.replays || purpose !== "replay"),
      query,
    );
  }

  async getRequest(id: string): Promise<OpenedRecord> {
    return this.open(id);
  }

  async getResponse(id: string): Promise<Omit<OpenedRecord, "saved">> {
    return this.added.get(id) ?? openRecord(this.chunks, { ...this.find(this.requests, id), saved: null });
  }

  requestReader(): RequestReading {
    return {
      provenances: async (ids) =>
        new Map(
          ids.flatMap((id): [string, Provenance][] => {
            const { saved } = this.find(this.requests, id);
            return saved ? [[id, readProvenance(this.chunks.bytes(saved.provenance))]] : [];
          }),
        ),
      saved: async (id) => {
        const { saved, summary } = this.open(id);
        return saved && { ...saved, summary };
      },
      callsBefore: async (id, limit) => {
        const { summary } = this.find(this.requests, id);
        const all = this.find(this.held, summary.conversation).listed;
        return all
          .slice(0, all.indexOf(summary))
          .filter(({ purpose, fidelity, status }) => purpose === "round" && fidelity === "exact" && status !== "failed")
          .slice(-limit)
          .map((each) => each.id)
          .reverse();
      },
    };
  }

  async listBookmarks(id: string): Promise<Bookmark[]> {
    return this.find(this.held, id).bookmarks;
  }

  async getObjects(id: string, oids: readonly string[]): Promise<Map<string, GitObject>> {
    const wanted = new Set(oids);
    const objects = this.find(this.held, id).objects.filter(({ oid }) => wanted.has(oid));
    return new Map(objects.map(({ oid, type, content }) => [oid, { type, bytes: this.chunks.bytes(content) }]));
  }

  async objectSizes(id: string, oids: readonly string[]): Promise<Map<string, number>> {
    return new Map([...(await this.getObjects(id, oids))].map(([oid, { bytes }]) => [oid, bytes.length]));
  }

  /** Its rounds and events never change. */
  async changesSince(): Promise<{ cursor: number; conversations: string[] }> {
    return { cursor: 0, conversations: [] };
  }
}
