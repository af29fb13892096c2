import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { EntryButton } from "../../ui/controls.tsx";

/** A row that opens. What is inside is not rendered until then, since it may be long. */
export function Fold({ label, children }: { label: ReactNode; children: ReactNode }): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <EntryButton className="inferred-row" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? <ChevronDown /> : <ChevronRight />}
        {label}
      </EntryButton>
      {open && children}
    </>
  );
}
