import { type Loss, type Outcome, textsToExpect } from "@context-lab/analysis";
import { type ReactNode, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { diagnosisKey } from "../data/diagnosis.ts";
import { useReply } from "../data/use-route.ts";
import { CommandLine } from "../home/command-line.tsx";
import { ShellLine } from "../home/shell-line.tsx";
import { usePlatform } from "../platform.ts";
import { Chip, type Tone } from "../ui/chip.tsx";
import { Modal, ModalActions } from "../ui/modal.tsx";
import { useSettled } from "../ui/use-settled.ts";
import { checkWords, checkYaml, expectable } from "./check-forms.ts";
import "./check-dialog.css";

const TYPING_MS = 300;
const VERDICTS: Record<Outcome["verdict"], { words: string; tone: Tone }> = {
  passed: { words: "passes here", tone: "good" },
  failed: { words: "fails here", tone: "bad" },
  unknown: { words: "unknown here, which fails", tone: "warn" },
};

/** What the command would say of this conversation, so that nobody checks in a text that cannot show the loss. */
function Trial({ text }: { text: string }): ReactNode {
  const { id } = useScreen().conversation;
  const { data, error } = useReply(
    "expectText",
    { id, query: { q: text } },
    { queryKey: [...diagnosisKey(id), "expect", text] },
  );
  if (!data) return <li className={error ? "problem" : "muted"}>{error?.message ?? "Checking…"}</li>;
  const { words, tone } = VERDICTS[data.verdict];
  return (
    <li>
      <Chip tone={tone}>{words}</Chip> {data.verdict === "passed" && `“${text}”: `}
      {data.message}
    </li>
  );
}

function Forms({ texts }: { texts: string[] }): ReactNode {
  const { id, parent } = useScreen().conversation;
  const { isFile } = usePlatform();
  const isChild = parent !== null && parent.kind !== "fork";
  return (
    <>
      {!isFile && (
        <section className="stack" aria-label="For this conversation">
          <h3>For this conversation</h3>
          <CommandLine words={checkWords(id, texts)} />
        </section>
      )}
      {isChild ? (
        <p className="muted">
          <code>latest</code> is never a sub-agent. To check the next run, give its sub-agent’s id, which{" "}
          <code>context-lab list --json</code> has.
        </p>
      ) : (
        <section className="stack" aria-label="For the next run">
          <h3>For the next run</h3>
          <CommandLine words={checkWords("latest", texts)} />
        </section>
      )}
      <section className="stack check-yaml" aria-label="As a spec">
        <h3>
          As a file for <code>check --spec</code>
        </h3>
        <ShellLine label="the YAML" text={checkYaml(texts)} />
      </section>
    </>
  );
}

export function CheckDialog({ subject, onClose }: { subject: string | Loss; onClose(): void }): ReactNode {
  const [typed, setTyped] = useState(() =>
    (typeof subject === "string" ? [subject] : textsToExpect(subject)).map(expectable).join("\n"),
  );
  const textsOf = (lines: string): string[] => [...new Set(lines.split("\n").map(expectable))].filter(Boolean);
  const texts = textsOf(typed);
  const tried = textsOf(useSettled(typed, TYPING_MS));
  return (
    <Modal title="Copy as a check" onClose={onClose}>
      <div className="stack check-dialog">
        <label className="stack">
          Once a request has held each of these lines, every later one must. Keep the words that a rewording would keep.
          <textarea
            className="field"
            rows={2}
            // The list of losses, from which this dialog opens, takes the arrow keys to move between its rows.
            onKeyDown={(event) => event.key.startsWith("Arrow") && event.stopPropagation()}
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
          />
        </label>
        <ul className="stack" aria-label="On this conversation" aria-live="polite">
          {tried.map((text) => (
            <Trial key={text} text={text} />
          ))}
        </ul>
        {texts.length > 0 && <Forms texts={texts} />}
      </div>
      <ModalActions close="Close" />
    </Modal>
  );
}
