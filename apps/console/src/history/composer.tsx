import { figure, plural, type SignalInput, type TurnInput } from "@context-lab/core";
import { useMutation } from "@tanstack/react-query";
import { CornerDownLeft, Square } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef } from "react";
import { recalls, selectionOf } from "../conversation/draft.ts";
import { type Screen, useScreen } from "../conversation/screen.ts";
import { NO_WORKER, useQueueState } from "../data/workers.ts";
import { usePlatform } from "../platform.ts";
import { useShortcuts } from "../ui/shortcuts.ts";
import { useAttach } from "./attach.ts";
import { AttachButton, AttachmentList } from "./attachments.tsx";
import { ChosenOptions, TurnOptions } from "./turn-options.tsx";

function placeholderOf({ conversation: { turns, origin } }: Screen, running: boolean): string {
  if (running) return "Steer the turn, or add a follow-up";
  if (origin === "import") return "recall KEY, for a key in the transcript";
  return turns === 0 ? "remember codeword=amber" : "what is the codeword?";
}

function planOf({ conversation, ticks, draft }: Screen): string {
  const less = draft.without.length > 0 ? `, less ${plural(draft.without.length, "step")}` : "";
  return `Next request's history: ${figure(ticks.turns.size)} of ${plural(conversation.turns, "turn")} · ${figure(ticks.tokens)} tok${less}${recalls(draft) ? ", and what is retrieved or summarised" : ""}`;
}

export function Composer({ onSent }: { onSent(): void }): ReactNode {
  const { source } = usePlatform();
  const screen = useScreen();
  const { conversation, turns, rounds, draft, ticks, prompt, setPrompt, address, go } = screen;
  const { id } = conversation;
  const box = useRef<HTMLTextAreaElement>(null);
  const attach = useAttach();
  const running = turns.at(-1)?.status === "running";
  const worker = turns.at(-1)?.worker;
  // A lab's turn has begun without a worker.
  const hasBegun = worker !== undefined || rounds.at(-1)?.turn === conversation.turns;
  const queue = useQueueState(running && !hasBegun);
  const progress = {
    "no-worker": `is waiting: ${NO_WORKER}`,
    busy: "is waiting for a worker…",
    taken: `is running${worker ? ` on ${worker}` : ""}…`,
  }[queue ?? "taken"];

  const send = useMutation({
    mutationFn: (body: TurnInput) => source.call("sendTurn", { id, query: { wait: "false" }, body }),
    onMutate: () => setPrompt({ text: "", attachments: [] }),
    onError: (_error, { text, attachments = [] }) => setPrompt({ text, attachments }),
    onSuccess() {
      go({ request: null, preview: null, event: null });
      onSent();
    },
  });
  const signal = useMutation({
    mutationFn: (body: SignalInput) => source.call("sendSignal", { id, body }),
    onMutate: ({ text }) => text !== "" && setPrompt({ text: "" }),
    onError: (_error, { text }) => text !== "" && setPrompt({ text }),
  });
  const ready = prompt.text.trim() !== "" && !send.isPending;
  // Enter adds to a running turn. Only a deliberate Steer cancels anything.
  const submit = (): void => {
    if (!ready) return;
    if (running) signal.mutate({ kind: "followup", text: prompt.text });
    else send.mutate({ ...prompt, selection: selectionOf(draft, conversation.turns) });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Escape") box.current?.blur();
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    submit();
  };
  useShortcuts({ i: () => box.current?.focus() });
  const empty = conversation.turns === 0;
  useEffect(() => {
    if (empty) box.current?.focus();
  }, [empty]);

  return (
    <div className="composer">
      <textarea
        ref={box}
        aria-label="Prompt"
        placeholder={placeholderOf(screen, running)}
        spellCheck={false}
        value={prompt.text}
        onChange={({ target }) => setPrompt({ text: target.value })}
        onKeyDown={onKeyDown}
        onDrop={(event) => {
          if (event.dataTransfer.files.length === 0) return;
          event.preventDefault();
          attach([...event.dataTransfer.files]);
        }}
      />
      <AttachmentList />
      <ChosenOptions />
      <p className={ticks.problem || queue === "no-worker" ? "problem" : "muted"} role="status">
        {ticks.problem ?? (running ? `Turn ${conversation.turns} ${progress}` : planOf(screen))}
      </p>
      {running ? (
        <div key="signals" className="line">
          <button type="button" className="button" onClick={() => signal.mutate({ kind: "steer", text: "" })}>
            <Square /> Stop
          </button>
          <span className="grow" />
          <button
            type="button"
            className="button"
            title="Cancel what is running, and do this instead"
            disabled={!ready}
            onClick={() => signal.mutate({ kind: "steer", text: prompt.text })}
          >
            Steer
          </button>
          <button
            type="button"
            className="button primary"
            title="Do this too, afterwards"
            disabled={!ready}
            onClick={submit}
          >
            Follow up <CornerDownLeft />
          </button>
        </div>
      ) : (
        <div key="turn" className="line">
          <AttachButton />
          <TurnOptions />
          <span className="grow" />
          <button
            type="button"
            className="button"
            aria-pressed={address.preview === "next"}
            onClick={() => go({ preview: address.preview === "next" ? null : "next" })}
          >
            Preview
          </button>
          <button type="button" className="button primary" disabled={!ready} onClick={submit}>
            Send <CornerDownLeft />
          </button>
        </div>
      )}
    </div>
  );
}
