import { type Selection, toRanges, turnsLabel } from "@context-lab/core";
import { ChevronDown } from "lucide-react";
import { Popover } from "radix-ui";
import type { ReactNode } from "react";
import { recalls, selectionOf } from "../conversation/draft.ts";
import { useScreen } from "../conversation/screen.ts";
import { FIXTURE } from "../data/models.ts";

const KEYS = [
  { key: "recent", label: "Recent turns", least: 0 },
  { key: "stride", label: "Stride of that window", least: 1 },
  { key: "retrieve", label: "Retrieved turns", least: 0 },
  { key: "budget", label: "Budget, in tokens", least: 0 },
] as const;

export function PolicyMenu(): ReactNode {
  const { conversation, draft, changeDraft, prompt } = useScreen();
  const { policy } = draft;
  const change = (changes: Selection): void => {
    const next = { ...policy, ...changes };
    const isEmpty = KEYS.every(({ key }) => next[key] === undefined) && !next.summary;
    changeDraft({ ...draft, off: [], policy: isEmpty ? null : next });
  };
  const set = (key: string, least: number, text: string): void => {
    const value = Math.trunc(Number(text));
    change({ [key]: text !== "" && Number.isSafeInteger(value) && value >= least ? value : undefined });
  };
  const writer = typeof policy?.summary === "object" ? policy.summary.model : policy?.summary ? FIXTURE : "";
  const writers = new Set([FIXTURE, prompt.model, writer || FIXTURE]);
  return (
    <Popover.Root>
      <Popover.Trigger className="button" data-active={policy !== null} disabled={conversation.turns === 0}>
        Policy <ChevronDown />
      </Popover.Trigger>
      <Popover.Content
        className="popup policy"
        align="start"
        sideOffset={4}
        collisionPadding={8}
        aria-label="Selection policy"
      >
        {KEYS.map(({ key, label, least }) => (
          <label key={key} className="line">
            <span className="grow">{label}</span>
            <input
              className="field"
              type="number"
              min={least}
              placeholder={key === "recent" && !recalls(draft) ? "all" : "none"}
              value={policy?.[key] ?? ""}
              onChange={({ target }) => set(key, least, target.value)}
            />
          </label>
        ))}
        <label className="line">
          <span className="grow">Summary of the rest</span>
          <select
            className="field"
            value={writer}
            onChange={({ target: { value } }) =>
              change({ summary: value === "" ? undefined : value === FIXTURE || { model: value } })
            }
          >
            <option value="">none</option>
            {[...writers].map((model) => (
              <option key={model} value={model}>
                {model === FIXTURE ? "extract" : model}
              </option>
            ))}
          </select>
        </label>
        <p className="muted">
          The window counts from the end for Send, and from the selected request for a replay. Ticking a turn outside it
          pins that turn
          {policy?.turns?.length ? ` (now ${turnsLabel(toRanges(policy.turns))})` : ""}. Retrieval goes by the prompt. A
          budget is spent on pins, then the window, retrieved turns and the summary.
        </p>
        <pre>{JSON.stringify(selectionOf(draft, conversation.turns)).slice(0, 400)}</pre>
      </Popover.Content>
    </Popover.Root>
  );
}
