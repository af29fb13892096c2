import { type Event, type EventOf, textOf } from "@context-lab/core";
import { piecesOfEvent } from "../contents/pieces.ts";
import type { Piece } from "../contents/text-pieces.ts";
import { contentWordsOf, isConstraint, isQuestion } from "./content-words.ts";
import { gistProbe, wordProbe } from "./probes.ts";
import type { Probe } from "./request-text.ts";
import { splitRules } from "./rules.ts";
import { sentencesIn } from "./sentences.ts";
import type { LossKind } from "./shapes.ts";
import { type ExactWord, exactWordsOf } from "./words.ts";

/** Something that has left the requests with its event, and is lost unless they hold it elsewhere. */
export interface Candidate {
  kind: LossKind;
  text: string;
  event: Event;
  source: string | null;
  /** It is lost when `needed` of these are gone. `at` is where a probe's text stands in `text`, if it does. */
  probes: (Probe & { at?: number })[];
  needed: number;
  /** Its names, numbers and paths. */
  words: ExactWord[];
  /** For a sentence without those, which is judged by its content words. */
  gist?: "constraint" | "statement";
  weight: number;
  /** It stood in the part of a result that the agent cut off, so no replay can send it. */
  wasNeverKept?: boolean;
}

/** What each kind weighs before anything is known of how it mattered. */
export const WEIGHTS = { constraint: 70, sentence: 50, rule: 45, statement: 30, file: 20, pasted: 15, value: 10 };
/** A longer text is a document, and each further sentence of it says less of what the person had in mind. */
const FEW_SENTENCES = 12;
const MOST_SENTENCES = 200;
const MOST_WORDS = 12;

type Sentence = Pick<Candidate, "kind" | "text" | "event" | "source" | "weight">;

export function probesOf(words: readonly ExactWord[]): Candidate["probes"] {
  return words.map((word) => ({ ...wordProbe(word), at: word.at }));
}

function ofSentence(sentence: Sentence): Candidate[] {
  const { kind, text } = sentence;
  const words = exactWordsOf(text).slice(0, MOST_WORDS);
  if (words.length > 0) return [{ ...sentence, words, probes: probesOf(words), needed: 1 }];
  const content = contentWordsOf(text);
  const gist = kind === "rule" || isConstraint(text) ? "constraint" : "statement";
  if (isQuestion(text) || content.length < (gist === "constraint" ? 1 : 2)) return [];
  const weight = gist === "statement" ? Math.min(sentence.weight, WEIGHTS.statement) : sentence.weight;
  return [{ ...sentence, weight, gist, words, probes: [gistProbe(text, content)], needed: 1 }];
}

function ofPrompt(event: Event, prompt: string): Candidate[] {
  const sentences = sentencesIn(prompt);
  const dilution = sentences.length > FEW_SENTENCES ? 12 : 0;
  return (
    sentences
      .map(({ text, isPasted }, at) => {
        const said = isConstraint(text) && !isQuestion(text) ? WEIGHTS.constraint : WEIGHTS.sentence;
        const fromEdge = Math.min(at, sentences.length - 1 - at);
        return { text, at, fromEdge, weight: isPasted ? WEIGHTS.pasted : said - dilution };
      })
      // What a person adds to a pasted document stands before it or after it.
      .sort((a, b) => b.weight - a.weight || a.fromEdge - b.fromEdge)
      .slice(0, MOST_SENTENCES)
      .sort((a, b) => a.at - b.at)
      .flatMap(({ text, weight }) => ofSentence({ kind: "prompt", text, event, source: null, weight }))
  );
}

/** What a person typed in an event. The text that an agent wraps around it is left out. */
export function typedIn(event: Event): string {
  if (event.type === "signal.received") return event.kind === "event" ? "" : textOf(event.parts);
  if (event.type !== "user.message") return "";
  return piecesOfEvent(event)
    .flatMap(({ kind, text }) => (kind === "prompt" ? [text] : []))
    .join("\n");
}

/** The rule files that an event holds. A result needs its `call`. */
export function ruleFilesIn(event: Event, call?: EventOf<"tool.call">): Piece[] {
  if (event.type === "tool.call" || event.type === "model.message" || event.type === "tools.declared") return [];
  // An agent that changes its instructions gives them anew in a later turn.
  const pieces = [
    ...piecesOfEvent(event, call),
    ...(event.type === "system.message" ? piecesOfEvent(event, call, true) : []),
  ];
  return [
    ...new Map(pieces.flatMap((piece) => (piece.kind === "rules" ? [[piece.name, piece] as const] : []))).values(),
  ];
}

export function promptCandidates(event: Event): Candidate[] {
  return ofPrompt(event, typedIn(event));
}

export function ruleCandidates(event: Event, { name, text: file }: Piece): Candidate[] {
  return splitRules(file)
    .slice(0, MOST_SENTENCES)
    .flatMap(({ text }) => {
      const weight = WEIGHTS.rule + (isConstraint(text) ? 10 : 0);
      return ofSentence({ kind: "rule", text, event, source: name, weight });
    });
}
