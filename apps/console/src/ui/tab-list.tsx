import { Tabs } from "radix-ui";
import type { ReactNode } from "react";

export function TabList({ label, tabs }: { label: string; tabs: Record<string, string> }): ReactNode {
  return (
    <Tabs.List className="tabs" aria-label={label}>
      {Object.entries(tabs).map(([value, name]) => (
        <Tabs.Trigger key={value} className="tab" value={value}>
          {name}
        </Tabs.Trigger>
      ))}
    </Tabs.List>
  );
}
