import { isRecord, tryJson } from "@context-lab/core";
import type { Editor } from "./editor.ts";
import { editJson, editLayers } from "./layers.ts";

const INDEXES = ["index", "output_index", "content_index", "summary_index"];
/** The members of a delta that are whole each time. */
const WHOLE = new Set(["type", "role", "id", "stop_reason"]);

interface Piece {
  holder: Record<string, unknown>;
  key: string;
  event: number;
}

/** Gathers the pieces of each text that a stream builds up, by their path and the indexes along it. */
function gather(value: unknown, path: string, event: number, lanes: Map<string, Piece[]>): void {
  if (Array.isArray(value)) for (const item of value) gather(item, path, event, lanes);
  if (!isRecord(value)) return;
  const here = `${path}${INDEXES.map((name) => value[name])}`;
  for (const [key, member] of Object.entries(value)) {
    const lane = `${here}.${key}`;
    if (typeof member !== "string") gather(member, lane, event, lanes);
    else if (/delta|logprobs/.test(lane) && !WHOLE.has(key)) {
      const pieces = lanes.get(lane) ?? [];
      lanes.set(lane, pieces);
      pieces.push({ holder: value, key, event });
    }
  }
}

/** A stream cuts a text anywhere, so its pieces are edited joined. The first then takes all of a text that has changed. */
export function editStream(stream: string, editor: Editor): string {
  const lines = stream.split(/(\r\n|\r|\n)/);
  const events = lines.map((line) => (line.startsWith("data:") ? tryJson(line.slice("data:".length)) : undefined));
  const lanes = new Map<string, Piece[]>();
  for (const [at, event] of events.entries()) gather(event, "", at, lanes);

  const changed = new Set<number>();
  for (const pieces of lanes.values()) {
    const whole = pieces.map(({ holder, key }) => holder[key]).join("");
    const edited = editLayers(whole, editor);
    if (edited === whole) continue;
    for (const [at, { holder, key, event }] of pieces.entries()) {
      holder[key] = at === 0 ? edited : "";
      // Log probabilities spell each token out again, as numbers.
      if (Array.isArray(holder.bytes)) holder.bytes = null;
      changed.add(event);
    }
  }

  // A piece by itself may look like a secret that the whole is not, or like a shorter one.
  const pieces = new Set([...lanes.values()].flatMap((lane) => lane.map(({ holder, key }) => holder[key])));
  const rest: Editor = {
    text: (text, key) => (pieces.has(text) ? text : editor.text(text, key)),
    remnants: (text) => (pieces.has(text) ? text : editor.remnants(text)),
    sought: (text) => editor.sought(text),
    withholds: (what) => editor.withholds(what),
    at: (place) => editor.at(place),
  };
  return lines
    .map((line, at) => {
      if (events[at] === undefined) return editLayers(line, editor);
      return editJson(changed.has(at) ? `data: ${JSON.stringify(events[at])}` : line, rest);
    })
    .join("");
}
