import { CornerDownLeft, Square } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { type Screen, useScreen } from "../conversation/screen.ts";
import { changePrompt } from "../conversation/use-prompt.ts";
import { Button } from "../ui/controls.tsx";
import { useShortcuts } from "../ui/shortcuts.ts";
import { useAttach } from "./attach.ts";
import { AttachButton, AttachmentList } from "./attachments.tsx";
import { ComposerStatus } from "./composer-status.tsx";
import { ChosenOptions, TurnOptions } from "./turn-options.tsx";
import { type Sender, useSend } from "./use-send.ts";

function placeholderOf({ conversation: { turns, origin } }: Screen, running: boolean): string {
  if (running) return "Steer the turn, or add a follow-up";
  if (origin === "import") return "Ask a further question, such as: recall KEY";
  return turns === 0 ? "remember codeword=amber" : "what is the codeword?";
}

function SignalButtons({ sender, ready }: { sender: Sender; ready: boolean }): ReactNode {
  return (
    <div className="line">
      <AttachButton />
      <Button onClick={sender.stop}>
        <Square /> Stop
      </Button>
      <span className="grow" />
      <Button
        title="Cancel what is running, and do this instead"
        disabled={!ready}
        onClick={() => sender.send("steer")}
      >
        Steer
      </Button>
      <Button
        className="primary"
        title="Do this too, afterwards"
        disabled={!ready}
        onClick={() => sender.send("followup")}
      >
        Follow up <CornerDownLeft />
      </Button>
    </div>
  );
}

function TurnButtons({ sender, ready }: { sender: Sender; ready: boolean }): ReactNode {
  const { address, go, ticks } = useScreen();
  return (
    <div className="line">
      <AttachButton />
      <TurnOptions />
      <span className="grow" />
      {sender.cancel ? (
        <Button key="cancel" onClick={sender.cancel}>
          <Square /> Cancel
        </Button>
      ) : (
        <Button
          aria-pressed={address.preview === "next"}
          onClick={() =>
            go({
              ticks: "send",
              ...(address.preview === "next" ? { preview: null } : { preview: "next", pane: "request" }),
            })
          }
        >
          Preview
        </Button>
      )}
      {ticks.purpose === "send" ? (
        <Button className="primary" disabled={!ready} onClick={() => sender.send()}>
          Send <CornerDownLeft />
        </Button>
      ) : (
        <Button key="back" onClick={() => ticks.setPurpose("send")}>
          Back to Send
        </Button>
      )}
    </div>
  );
}

export function Composer({ onSent }: { onSent(): void }): ReactNode {
  const screen = useScreen();
  const { conversation, turns, ticks, prompt } = screen;
  const box = useRef<HTMLTextAreaElement>(null);
  const attach = useAttach();
  const sender = useSend(onSent);
  const running = turns.at(-1)?.status === "running";
  const ready = prompt.text.trim() !== "" && !sender.cancel && (running || ticks.problem === null);

  // Enter adds to a running turn. Only a deliberate Steer cancels anything. Nothing is sent with ticks that are not on screen.
  const submit = (): void => {
    if (!running && ticks.purpose === "replay") ticks.setPurpose("send");
    else if (ready) sender.send(running ? "followup" : undefined);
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

  // An imported conversation is opened to be read, so its composer takes one line until it is wanted.
  const [wasUsed, setUsed] = useState(conversation.origin !== "import");
  const isWanted = running || prompt.text !== "" || prompt.attachments.length > 0 || turns.at(-1)?.status === "waiting";
  if (isWanted && !wasUsed) setUsed(true);

  return (
    <div className="stack composer" data-resting={!wasUsed}>
      <textarea
        ref={box}
        aria-label="Prompt"
        placeholder={placeholderOf(screen, running)}
        spellCheck={false}
        value={prompt.text}
        onChange={({ target }) => {
          changePrompt(conversation.id, { text: target.value });
          if (!running && ticks.purpose === "replay") ticks.setPurpose("send");
        }}
        onKeyDown={onKeyDown}
        onFocus={() => setUsed(true)}
        onDrop={(event) => {
          if (event.dataTransfer.files.length === 0) return;
          event.preventDefault();
          attach([...event.dataTransfer.files]);
        }}
      />
      {wasUsed && (
        <>
          <AttachmentList />
          <ChosenOptions />
          <ComposerStatus isSending={sender.cancel !== undefined} />
          {running ? <SignalButtons sender={sender} ready={ready} /> : <TurnButtons sender={sender} ready={ready} />}
        </>
      )}
    </div>
  );
}
