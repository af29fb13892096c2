import { type HeldRuleFile, RULE_STATE_WORDS, type RuleState } from "@context-lab/analysis";
import { byteSize, decodeText, isBinary, LIMITS, messageOf } from "@context-lab/core";
import type { DragEvent, ReactNode } from "react";
import { z } from "zod";
import { useScreen } from "../conversation/screen.ts";
import { useRuleFiles, useRuleTrace } from "../data/rules.ts";
import { notify } from "../shell/notices.tsx";
import { FileButton } from "../ui/file-button.tsx";
import { useKept } from "../ui/kept.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { RuleTable, SIGNS } from "./rule-table.tsx";
import { useShowRule } from "./use-show-rule.ts";
import "./rules.css";

const GivenFile = z.object({ name: z.string(), text: z.string() });
type GivenFile = z.infer<typeof GivenFile>;

/** `key` names a file in the address. */
type Choice = GivenFile & { key: string };

/** The key of the file that the user gave. Its text lasts as long as the browser's tab, for every conversation. */
const GIVEN = "given";

function choicesOf(held: readonly HeldRuleFile[], given: GivenFile | undefined): Choice[] {
  const versions = held.map(({ name, text }, at) => {
    const version = held.slice(0, at + 1).filter((each) => each.name === name).length;
    const key = version === 1 ? name : `${name}, version ${version}`;
    return { key, name: key, text };
  });
  return given ? [{ key: GIVEN, name: `${given.name} (your file)`, text: given.text }, ...versions] : versions;
}

async function readRuleFile(file: File): Promise<GivenFile> {
  if (file.size > LIMITS.ruleFileBytes) throw new Error(`it is larger than ${byteSize(LIMITS.ruleFileBytes)}`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (isBinary(bytes)) throw new Error("it is not text");
  return { name: file.name, text: decodeText(bytes) };
}

function Notes({ text }: { text: string }): ReactNode {
  const notes = useRuleTrace(useScreen().conversation.id, text).data?.notes;
  const show = useShowRule();
  return (
    <ul className="rule-notes" aria-label="What is amiss">
      {notes?.map(({ kind, message, conversation, request, rule }) => (
        <li key={`${conversation} ${kind} ${rule}`}>
          <button type="button" onClick={() => show(conversation, request, rule)}>
            {message}
          </button>
        </li>
      ))}
      {notes?.length === 0 && <li className="muted">Each agent got every rule, and none lost one.</li>}
    </ul>
  );
}

function Traced({ text }: { text: string }): ReactNode {
  return (
    <Loaded query={useRuleTrace(useScreen().conversation.id, text)} what="The rules">
      {(trace) => <RuleTable trace={trace} />}
    </Loaded>
  );
}

function Legend(): ReactNode {
  return (
    <ul className="line rule-legend" aria-label="Legend">
      {(Object.keys(SIGNS) as RuleState[]).map((state) => (
        <li key={state}>
          <span data-rule={state} aria-hidden>
            {SIGNS[state]}
          </span>{" "}
          {RULE_STATE_WORDS[state]}
        </li>
      ))}
    </ul>
  );
}

function Rules({ held }: { held: HeldRuleFile[] }): ReactNode {
  const { address, go } = useScreen();
  const [given, setGiven] = useKept("rule-file", GivenFile);
  const choices = choicesOf(held, given);
  const chosen = choices.find(({ key }) => key === address.rules) ?? choices[0];
  const take = ([file]: readonly File[]): void => {
    if (!file) return;
    readRuleFile(file).then(
      (read) => {
        setGiven(read);
        go({ rules: GIVEN });
      },
      (error: unknown) => notify({ tone: "error", title: `${file.name} cannot be traced: ${messageOf(error)}.` }),
    );
  };
  const drop = (event: DragEvent): void => {
    // Anywhere else in the console, a file that is dropped is imported.
    event.preventDefault();
    take([...event.dataTransfer.files]);
  };
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the button does the same by keyboard.
    <div className="rules-view" onDragOver={(event) => event.preventDefault()} onDrop={drop}>
      <div className="rule-side">
        <div className="line">
          {chosen && (
            <select
              className="field grow"
              aria-label="Rule file"
              value={chosen.key}
              onChange={({ target }) => go({ rules: target.value })}
            >
              {choices.map(({ key, name }) => (
                <option key={key} value={key}>
                  {name}
                </option>
              ))}
            </select>
          )}
          <FileButton onFiles={take}>Choose a file…</FileButton>
        </div>
        {chosen && <Notes text={chosen.text} />}
        {chosen && <Legend />}
      </div>
      <div className="pane-fill rule-main">
        {chosen ? (
          <Traced text={chosen.text} />
        ) : (
          <Empty title="No rule file is marked in this conversation">
            Choose one, such as CLAUDE.md or AGENTS.md, or drop it here, to see each of its rules against each request.
          </Empty>
        )}
      </div>
    </div>
  );
}

export function RulesView(): ReactNode {
  return (
    <Loaded query={useRuleFiles(useScreen().conversation.id)} what="The rule files">
      {(held) => <Rules held={held} />}
    </Loaded>
  );
}
