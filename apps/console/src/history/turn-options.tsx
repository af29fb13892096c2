import { DEFAULT_LAYOUT, FORMATS, Format, Layout, OutputLimit } from "@context-lab/core";
import { FORMAT_NAMES } from "@context-lab/formats";
import { ChevronDown } from "lucide-react";
import { Popover } from "radix-ui";
import type { ReactNode } from "react";
import { useScreen } from "../conversation/screen.ts";
import { changePrompt } from "../conversation/use-prompt.ts";
import { useAgents } from "../data/workspace.ts";
import { Chip } from "../ui/chip.tsx";

const PLACES: Record<Layout["liveView"], string> = { tail: "At the tail", front: "At the front", off: "Off" };

function Choice(props: {
  label: string;
  value: string;
  options: [value: string, name: string][];
  onChange(value: string): void;
}): ReactNode {
  return (
    <label className="line">
      <span className="grow">{props.label}</span>
      <select className="field" value={props.value} onChange={({ target }) => props.onChange(target.value)}>
        {props.options.map(([value, name]) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

function Choices(): ReactNode {
  const { conversation, prompt } = useScreen();
  const { data: agents = [] } = useAgents();
  const { format, layout, agent = "", outputLimit = "" } = prompt;
  const names = agents.map(({ name }): [string, string] => [name, name]);
  // A choice that is not among the options would look like the first, and could not be undone.
  if (agent && agents.length > 0 && !agents.some(({ name }) => name === agent))
    names.push([agent, `${agent} (deleted)`]);
  return (
    <>
      <Choice
        label="Agent"
        value={agent}
        options={[["", "As in the last turn"], ...names]}
        onChange={(name) => changePrompt(conversation.id, { agent: name || undefined })}
      />
      <Choice
        label="Wire format"
        value={format}
        options={FORMATS.map((each) => [each, FORMAT_NAMES[each].title])}
        onChange={(each) => changePrompt(conversation.id, { format: Format.parse(each) })}
      />
      <label className="line">
        <span className="grow">Output limit</span>
        <input
          className="field"
          type="number"
          min={1}
          max={OutputLimit.maxValue ?? undefined}
          placeholder="The agent's"
          title="The most tokens in one reply"
          value={outputLimit}
          onChange={({ target }) =>
            changePrompt(conversation.id, { outputLimit: OutputLimit.safeParse(target.valueAsNumber).data })
          }
        />
      </label>
      <Choice
        label="Live view"
        value={layout.liveView}
        options={Object.entries(PLACES)}
        onChange={(liveView) => changePrompt(conversation.id, { layout: Layout.parse({ ...layout, liveView }) })}
      />
      <label className="check">
        <input
          type="checkbox"
          checked={layout.workspaceMap}
          onChange={({ target }) =>
            changePrompt(conversation.id, { layout: { ...layout, workspaceMap: target.checked } })
          }
        />
        Workspace map in the live view
      </label>
      <p className="muted">
        At the front, the live view breaks the cache in every round. Without the map, the model cannot tell which files
        are on disk.
      </p>
    </>
  );
}

/** Whatever differs from the defaults stays in sight, since it holds for every later turn. */
export function ChosenOptions(): ReactNode {
  const { layout, agent, outputLimit } = useScreen().prompt;
  const chosen = [
    agent && `agent ${agent}`,
    outputLimit && `output limit ${outputLimit}`,
    layout.liveView !== DEFAULT_LAYOUT.liveView && `live view ${layout.liveView}`,
    !layout.workspaceMap && "map off",
  ].filter(Boolean);
  return (
    chosen.length > 0 && (
      <p className="line">
        <Chip tone="warn">{chosen.join(", ")}</Chip>
      </p>
    )
  );
}

export function TurnOptions(): ReactNode {
  return (
    <Popover.Root>
      <Popover.Trigger className="button" aria-label="Options">
        Options <ChevronDown />
      </Popover.Trigger>

      <Popover.Content
        className="popup policy turn-options"
        side="top"
        align="start"
        sideOffset={4}
        collisionPadding={8}
        aria-label="Options for the next turn"
      >
        <Choices />
      </Popover.Content>
    </Popover.Root>
  );
}
