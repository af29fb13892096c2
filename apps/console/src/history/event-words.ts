import { type Event, type Part, rangeLabel } from "@context-lab/core";

export interface EventWords {
  label: string;
  text: string;
  /** The text is the console's own, not something that was said. */
  aside?: boolean;
}

function partText(part: Part): string {
  switch (part.type) {
    case "text":
      return part.text;
    case "image":
      return "[image]";
    case "reasoning":
      return `[reasoning] ${part.text}`;
    case "opaque":
      return `[${String(part.native.value.type)}]`;
  }
}

export function wordsFor(event: Event): EventWords {
  const text = "parts" in event ? event.parts.map(partText).join("\n") : "";
  switch (event.type) {
    case "system.message":
      return { label: "system", text };
    case "tools.declared":
      return { label: "tools", text: event.tools.map(({ name }) => name).join(", ") };
    case "user.message":
      return { label: "user", text };
    case "harness.message":
      return { label: "injected", text };
    case "model.message":
      return text === "" ? { label: "model", text: "no text", aside: true } : { label: "model", text };
    case "tool.call":
      return { label: "call", text: `${event.name} ${event.arguments}` };
    case "tool.result":
      return { label: event.ok ? "result" : "error", text };
    case "request.saved":
      return { label: "request", text: `round ${event.round}, saved before the call`, aside: true };
    case "message.revised":
      return { label: "revised", text: `#${event.of} now reads: ${text}` };
    case "history.rewound":
      return { label: "rewind", text: `later requests leave out events ${rangeLabel([event.drops])}`, aside: true };
    case "history.compacted":
      return { label: "summary", text };
    case "turn.closed": {
      const why = event.ending === "owner-gone" ? "The process that ran it ended." : event.error;
      return { label: "closed", text: why ? `${event.status}. ${why}` : event.status, aside: true };
    }
  }
}
