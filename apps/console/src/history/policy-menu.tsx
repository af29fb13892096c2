import { toRanges, turnsLabel } from "@context-lab/core";
import { ChevronDown } from "lucide-react";
import { Popover } from "radix-ui";
import type { ReactNode } from "react";
import { selectionOf } from "../conversation/draft.ts";
import { useScreen } from "../conversation/screen.ts";

const KEYS = [
  { key: "recent", label: "Recent turns", hint: "all" },
  { key: "budget", label: "Budget, in tokens", hint: "none" },
] as const;

export function PolicyMenu(): ReactNode {
  const { conversation, draft, changeDraft } = useScreen();
  const { policy } = draft;
  const set = (key: "recent" | "budget", text: string): void => {
    const value = Math.trunc(Number(text));
    const next = { ...policy, [key]: text !== "" && Number.isSafeInteger(value) && value >= 0 ? value : undefined };
    changeDraft({ ...draft, off: [], policy: next.recent === undefined && next.budget === undefined ? null : next });
  };
  return (
    <Popover.Root>
      <Popover.Trigger className="button" data-active={policy !== null} disabled={conversation.turns === 0}>
        Policy <ChevronDown />
      </Popover.Trigger>
      <Popover.Content
        className="popup policy"
        align="end"
        sideOffset={4}
        collisionPadding={8}
        aria-label="Selection policy"
      >
        {KEYS.map(({ key, label, hint }) => (
          <label key={key} className="line">
            <span className="grow">{label}</span>
            <input
              className="field"
              type="number"
              min={0}
              placeholder={hint}
              value={policy?.[key] ?? ""}
              onChange={({ target }) => set(key, target.value)}
            />
          </label>
        ))}
        <p className="muted">
          A policy sets the ticks for the next turn, counting from the end, and a replay takes those ticks. Ticking a
          turn outside it pins that turn
          {policy?.turns?.length ? ` (now ${turnsLabel(toRanges(policy.turns))})` : ""}. Pins come first under a budget,
          then the newest turns.
        </p>
        <pre>{JSON.stringify(selectionOf(draft, conversation.turns)).slice(0, 400)}</pre>
      </Popover.Content>
    </Popover.Root>
  );
}
