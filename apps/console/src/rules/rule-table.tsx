import {
  RULE_STATE_WORDS,
  type RuleReader,
  type RuleRun,
  type RuleState,
  type RuleTrace,
  ruleStateOf,
} from "@context-lab/analysis";
import { plural } from "@context-lab/core";
import { useVirtualizer } from "@tanstack/react-virtual";
import { type CSSProperties, type KeyboardEvent, type MouseEvent, type ReactNode, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { VirtualRows } from "../ui/virtual-rows.tsx";
import { useShowRule } from "./use-show-rule.ts";

/** Each state has a sign as well as a colour. */
export const SIGNS: Record<RuleState, string> = {
  sent: "✓",
  "both-forms": "2",
  "other-form": "≠",
  dropped: "×",
  "not-sent": "–",
  unknown: "?",
};
const ROW_HEIGHT = 25;
const NARROWEST = { rule: 200, agent: 120, subAgent: 56 };
/** More requests than these leave no room for a line between two of them. */
const MOST_RULED = 100;

function labelOf({ isSubAgent, title }: RuleReader, run: RuleRun): string {
  const requests = run.from === run.to ? `request ${run.from}` : `requests ${run.from} to ${run.to}`;
  const variant = run.variant === null ? "" : `. The other form: “${run.variant}”`;
  return `${isSubAgent ? `Sub-agent ${title}, ` : ""}${requests}: ${RULE_STATE_WORDS[ruleStateOf(run)]}${variant}`;
}

/** The number of the request under the pointer. A key has no place, and means the run's first request. */
function requestAt({ from, to }: RuleRun, { detail, clientX, currentTarget }: MouseEvent): number {
  const { left, width } = currentTarget.getBoundingClientRect();
  const offset = detail === 0 ? 0 : Math.floor(((clientX - left) / width) * (to - from + 1));
  return Math.max(from, Math.min(to, from + offset));
}

function Band({ reader, rule, runs }: { reader: RuleReader; rule: string; runs: RuleRun[] }): ReactNode {
  const show = useShowRule();
  const { conversation, requests } = reader;
  const selected = requests.indexOf(useScreen().selected?.id ?? "");
  const style = { "--requests": requests.length, "--selected": selected } as CSSProperties;
  return (
    <div className="rule-band" style={style} data-ruled={requests.length <= MOST_RULED} data-selected={selected >= 0}>
      {runs.map((run) => (
        <button
          key={run.from}
          type="button"
          tabIndex={-1}
          data-rule={ruleStateOf(run)}
          style={{ flexGrow: run.to - run.from + 1 }}
          title={labelOf(reader, run)}
          aria-label={labelOf(reader, run)}
          onClick={(event) => show(conversation, requests[requestAt(run, event) - 1], rule)}
        >
          {SIGNS[ruleStateOf(run)]}
        </button>
      ))}
    </div>
  );
}

/** Tab goes from rule to rule, and the arrow keys go to every cell. */
function moveFocus(event: KeyboardEvent): void {
  const { key, target } = event;
  const row = target instanceof Element ? target.closest("[data-index]") : null;
  if (!row || !key.startsWith("Arrow")) return;
  // Elsewhere these keys step through the requests.
  event.preventDefault();
  const at = [...row.querySelectorAll("button")].indexOf(target as HTMLButtonElement);
  const nextRow = key === "ArrowUp" ? row.previousElementSibling : key === "ArrowDown" ? row.nextElementSibling : row;
  const buttons = nextRow?.querySelectorAll("button") ?? [];
  const step = key === "ArrowRight" ? 1 : key === "ArrowLeft" ? -1 : 0;
  buttons[Math.min(at + step, buttons.length - 1)]?.focus();
}

export function RuleTable({ trace: { rules, readers } }: { trace: RuleTrace }): ReactNode {
  const { conversation, address } = useScreen();
  const show = useShowRule();
  const [scroller, setScroller] = useState<HTMLDivElement | null>(null);
  const list = useVirtualizer({
    count: rules.length,
    getScrollElement: () => scroller,
    estimateSize: () => ROW_HEIGHT,
    overscan: 4,
  });
  const asked = readers.filter(({ requests }) => requests.length > 0);
  const widths = asked.map(({ isSubAgent }) => (isSubAgent ? NARROWEST.subAgent : NARROWEST.agent));
  const total = asked.reduce((sum, { requests }) => sum + requests.length, 0);
  const bands = asked.map(({ requests }, at) => `minmax(${widths[at]}px, ${requests.length}fr)`);
  const style = {
    "--columns": `minmax(${NARROWEST.rule}px, ${total}fr) ${bands.join(" ")}`,
    minWidth: widths.reduce((sum, width) => sum + width, NARROWEST.rule),
  } as CSSProperties;
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys come from the buttons inside.
    <div ref={setScroller} className="rule-table" onKeyDown={moveFocus}>
      <div style={style}>
        <div className="rule-row rule-head muted">
          <span>{plural(rules.length, "rule")}</span>
          {asked.map(({ conversation, title, isSubAgent, requests }) => (
            <span key={conversation} className="clip" title={`${title}: ${plural(requests.length, "request")}`}>
              {isSubAgent ? `↳ ${title}` : plural(requests.length, "request")}
            </span>
          ))}
        </div>
        <VirtualRows list={list} rows={[...rules.entries()]}>
          {([at, { text, line, heading }]) => (
            <div className="rule-row" data-traced={address.q === text}>
              <button
                type="button"
                className="clip"
                title={`${text}\nLine ${line}${heading ? `, under ${heading}` : ""}`}
                onClick={() => show(conversation.id, undefined, text)}
              >
                {text}
              </button>
              {asked.map((reader) => (
                <Band key={reader.conversation} reader={reader} rule={text} runs={reader.runs[at] ?? []} />
              ))}
            </div>
          )}
        </VirtualRows>
      </div>
    </div>
  );
}
