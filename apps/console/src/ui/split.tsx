import type { ReactNode } from "react";
import { Group, Panel, Separator, useDefaultLayout } from "react-resizable-panels";

interface SplitProps {
  /** The name under which the sizes are remembered. */
  name: string;
  orientation: "horizontal" | "vertical";
  /** Sizes are CSS lengths. The side without a `size` takes the rest. */
  first: { content: ReactNode; size?: string; min: string };
  second: { content: ReactNode; size?: string; min: string } | null;
}

export function Split({ name, orientation, first, second }: SplitProps): ReactNode {
  const ids = ["first", "second"].map((side) => `${name.replaceAll(" ", "-")}-${side}`);
  const { defaultLayout, onLayoutChanged } = useDefaultLayout({
    id: name,
    panelIds: second ? ids : ids.slice(0, 1),
    onlySaveAfterUserInteractions: true,
  });
  return (
    <Group orientation={orientation} defaultLayout={defaultLayout} onLayoutChanged={onLayoutChanged}>
      <Panel id={ids[0]} defaultSize={first.size} minSize={first.min}>
        {first.content}
      </Panel>
      {second && (
        <>
          <Separator className="splitter" aria-label={`Resize the ${name}`} />
          <Panel id={ids[1]} defaultSize={second.size} minSize={second.min}>
            {second.content}
          </Panel>
        </>
      )}
    </Group>
  );
}
