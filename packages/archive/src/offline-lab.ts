import {
  blockText,
  EXTRACT,
  excerpt,
  extractSummary,
  type NewRequest,
  OUTCOME_CHARS,
  type Preview,
  partTokensOf,
  Recollection,
  type ReplayInput,
  type ReplayResult,
  type Summariser,
  sha256,
  type TokenCounter,
  toBytes,
  UserError,
} from "@context-lab/core";
import { FIXTURE_MODEL, fixtureModel, type Model } from "@context-lab/fixture";
import { type Diagnoser, deriveReplay, keptDiagnoses, openRequest, previewOf } from "@context-lab/inspect";
import { decodeRequest, judgeResponse } from "@context-lab/wire";
import { Chunks } from "./content.ts";
import type { Showing } from "./format.ts";
import { ArchiveRecords } from "./records.ts";

const CHARS_PER_TOKEN = 4;

export function countKey(text: string): string {
  return sha256(toBytes(text)).slice(0, 12);
}

/** What an exported page runs in place of a server: inspection, and replays on the fixture model. */
export class OfflineLab {
  readonly inspector: Diagnoser;
  private readonly showing: Showing;
  private readonly records: ArchiveRecords;
  private readonly fixture: Model;
  private readonly counts = new Map<string, number>();
  private readonly recollections = new Map<string, Recollection>();
  private replays = 0;

  constructor(showing: Showing) {
    const { archive, turnTokens, decoded, prices } = showing;
    const chunks = new Chunks(archive.chunks);
    this.showing = showing;
    this.records = new ArchiveRecords(archive, turnTokens);
    // The tokenizer is too large to ship, so a text that no request held is estimated by its length.
    const count: TokenCounter = async (texts) =>
      texts.map((text) => {
        const tokens =
          this.counts.get(text) ?? showing.counts[countKey(text)] ?? Math.ceil(text.length / CHARS_PER_TOKEN);
        this.counts.set(text, tokens);
        return tokens;
      });
    this.fixture = fixtureModel(count);
    this.inspector = {
      store: this.records,
      meter: { tally: () => ({ count }) },
      diagnoses: keptDiagnoses(this.records, () => new Promise((resume) => setTimeout(resume))),
      decode(body, headers) {
        const content = headers?.["content-encoding"] && decoded[sha256(body)];
        return content ? chunks.bytes(content) : body;
      },
      prices: async () => prices,
    };
  }

  private summariser(id: string): Summariser {
    const stored = this.showing.archive.conversations.find(({ conversation }) => conversation.id === id)?.summaries;
    return async (job) => {
      const found = stored?.find(({ key }) => key === job.key);
      if (found || job.by === EXTRACT) return found ?? extractSummary(job);
      throw new UserError(
        "invalid-input",
        `${job.by} cannot write a summary from an exported file. Choose the extract.`,
      );
    };
  }

  private async build(id: string, input: ReplayInput): Promise<{ conversation: string; request: NewRequest }> {
    const original = await openRequest(this.inspector, id);
    const { summary, derivation, state, body, context } = original;
    const { conversation, format } = summary;
    if (derivation.blocks.length > 0) {
      for (const [at, block] of decodeRequest(format, context ?? body).entries())
        this.counts.set(blockText(block), derivation.blocks[at]?.tokens ?? 0);
    }
    const recollection = this.recollections.get(conversation) ?? new Recollection();
    this.recollections.set(conversation, recollection);
    const derived = await deriveReplay(this.inspector, original, input, {
      recollection,
      summarise: this.summariser(conversation),
    });
    const facts = {
      purpose: "replay",
      replayOf: id,
      round: null,
      format,
      model: FIXTURE_MODEL,
      at: new Date().toISOString(),
    } as const;
    return { conversation, request: { ...derived, ...facts, state } };
  }

  async previewReplay(id: string, input: ReplayInput): Promise<Preview> {
    const { conversation, request } = await this.build(id, input);
    return previewOf(conversation, request);
  }

  async replay(id: string, input: ReplayInput): Promise<ReplayResult> {
    const { conversation, request } = await this.build(id, input);
    const { body, derivation, state, context = null, exchange: _exchange, ...facts } = request;
    const response = await this.fixture(facts.format, body);
    const { verdict, text, usage } = judgeResponse(facts.format, response.status, response.body);
    const isAnswered = verdict === "answered";
    const made = `replay_${++this.replays}`;
    this.records.add({
      summary: {
        ...{ ...facts, id: made, conversation, turn: state.turn, upTo: state.upTo, attempt: 1, usage },
        ...{
          sha256: sha256(body),
          bytes: body.length,
          partTokens: partTokensOf(derivation.blocks),
          outcome: excerpt(text, OUTCOME_CHARS),
        },
        fidelity: "exact",
        status: isAnswered ? "answered" : "failed",
      },
      saved: { body, derivation, state, context, exchange: null },
      response,
    });
    return isAnswered ? { request: made, answer: text } : { request: made, answer: null, error: text };
  }
}
