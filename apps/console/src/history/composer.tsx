import { FORMATS, Format, plural, type TurnInput } from "@context-lab/core";
import { useMutation } from "@tanstack/react-query";
import { CornerDownLeft } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef } from "react";
import { selectionOf } from "../conversation/draft.ts";
import { useScreen } from "../conversation/screen.ts";
import { usePlatform } from "../platform.ts";
import { useShortcuts } from "../ui/shortcuts.ts";
import { FORMAT_NAMES, figure } from "../ui/words.ts";

export function Composer(): ReactNode {
  const { source } = usePlatform();
  const { conversation, turns, draft, ticks, prompt, setPrompt, address, go } = useScreen();
  const box = useRef<HTMLTextAreaElement>(null);
  const running = turns.at(-1)?.status === "running";
  const send = useMutation({
    mutationFn: (body: TurnInput) => source.call("sendTurn", { id: conversation.id, query: { wait: "false" }, body }),
    onMutate: () => setPrompt({ text: "" }),
    onError: (_error, { text }) => setPrompt({ text }),
    onSuccess: () => go({ request: null, preview: null, event: null }),
  });
  const ready = prompt.text.trim() !== "" && !running && !send.isPending;
  const submit = (): void => {
    if (ready) send.mutate({ ...prompt, selection: selectionOf(draft, conversation.turns) });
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

  const plan = `Next request: ${figure(ticks.turns.size)} of ${plural(conversation.turns, "turn")} · ${figure(ticks.tokens)} tok`;
  return (
    <div className="composer">
      <textarea
        ref={box}
        aria-label="Prompt"
        placeholder={empty ? "remember codeword=amber" : "what is the codeword?"}
        spellCheck={false}
        value={prompt.text}
        onChange={({ target }) => setPrompt({ text: target.value })}
        onKeyDown={onKeyDown}
      />
      <p className={ticks.problem ? "problem" : "muted"} role="status">
        {ticks.problem ?? (running ? `Turn ${conversation.turns} is running…` : plan)}
      </p>
      <div className="line">
        <select
          className="field"
          aria-label="Wire format"
          value={prompt.format}
          onChange={({ target }) => setPrompt({ format: Format.parse(target.value) })}
        >
          {FORMATS.map((format) => (
            <option key={format} value={format}>
              {FORMAT_NAMES[format]}
            </option>
          ))}
        </select>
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
    </div>
  );
}
