import type { Virtualizer } from "@tanstack/react-virtual";
import type { ReactNode } from "react";

interface VirtualRowsProps<T> {
  list: Virtualizer<HTMLDivElement, Element>;
  rows: readonly T[];
  children(row: T): ReactNode;
}

/** Renders the rows in view of a vertical list, each at the height that it turns out to have. */
export function VirtualRows<T>({ list, rows, children }: VirtualRowsProps<T>): ReactNode {
  return (
    <div style={{ position: "relative", height: list.getTotalSize() }}>
      {list.getVirtualItems().map(({ key, index, start }) => {
        const row = rows[index];
        return (
          <div
            key={key}
            ref={list.measureElement}
            data-index={index}
            style={{ position: "absolute", top: start, width: "100%" }}
          >
            {row && children(row)}
          </div>
        );
      })}
    </div>
  );
}
