import { Check, ListFilter, Maximize2, Minimize2 } from "lucide-react";
import { DropdownMenu as Menu } from "radix-ui";
import type { ReactNode } from "react";
import { useScreen } from "../conversation/screen.ts";
import { IconButton } from "../ui/controls.tsx";
import { useShortcuts } from "../ui/shortcuts.ts";
import { useNarrow } from "../ui/use-narrow.ts";
import { FILTERS, isFilter } from "./filters.ts";

const ALL = "all";
const CHOICES = [[ALL, "All"], ...Object.entries(FILTERS).map(([key, { name }]) => [key, name])];

export function ShowMenu(): ReactNode {
  const { address, go } = useScreen();
  const { show } = address;
  const name = isFilter(show) ? FILTERS[show].name.toLowerCase() : ALL;
  return (
    <Menu.Root modal={false}>
      <Menu.Trigger
        className="button show-menu"
        aria-label={`Show: ${name}`}
        title={`Show: ${name}`}
        data-active={isFilter(show)}
      >
        <ListFilter /> <span>Show: {name}</span>
      </Menu.Trigger>
      <Menu.Content className="popup menu show-choices" align="end" sideOffset={4}>
        <Menu.RadioGroup
          value={isFilter(show) ? show : ALL}
          onValueChange={(key) => go({ show: key === ALL ? null : key })}
        >
          {CHOICES.map(([key = ALL, label]) => (
            <Menu.RadioItem key={key} className="menu-item" value={key}>
              <span className="grow">{label}</span>
              <Menu.ItemIndicator className="line">
                <Check />
              </Menu.ItemIndicator>
            </Menu.RadioItem>
          ))}
        </Menu.RadioGroup>
      </Menu.Content>
    </Menu.Root>
  );
}

export function WideButton(): ReactNode {
  const { address, go } = useScreen();
  const toggle = (): void => go({ wide: !address.wide });
  // On a narrow screen each pane has the whole width anyway.
  const isNarrow = useNarrow();
  useShortcuts(isNarrow ? {} : { w: toggle });
  if (isNarrow) return null;
  return (
    <IconButton
      icon={address.wide ? Minimize2 : Maximize2}
      className="wide-button"
      label="Whole width"
      title="The history takes the whole width (w)"
      aria-pressed={address.wide}
      onClick={toggle}
    />
  );
}
