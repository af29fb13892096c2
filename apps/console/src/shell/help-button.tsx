import { type ReactNode, useState } from "react";
import { useShortcuts } from "../ui/shortcuts.ts";
import { HelpDialog } from "./help-dialog.tsx";

export function HelpButton(): ReactNode {
  const [helping, setHelping] = useState(false);
  useShortcuts({ "?": () => setHelping(true) });
  return (
    <>
      <button type="button" className="button icon" aria-label="Help" onClick={() => setHelping(true)}>
        ?
      </button>
      {helping && <HelpDialog onClose={() => setHelping(false)} />}
    </>
  );
}
