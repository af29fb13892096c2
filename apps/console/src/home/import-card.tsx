import { FolderSearch, Upload } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useImport } from "../shell/use-import.ts";
import { FileButton } from "../ui/file-button.tsx";
import { LogList } from "./log-list.tsx";

export function ImportCard(): ReactNode {
  const { mutate } = useImport();
  const [listing, setListing] = useState(false);
  return (
    <div className="card import-card">
      <div className="card-row">
        <div className="grow">
          <b>Or drop a file or a folder anywhere</b>
          <p className="muted">
            A Claude Code or Codex log, a chat transcript, a HAR file or an export. It stays on this machine.
          </p>
        </div>
        <button type="button" className="button" aria-expanded={listing} onClick={() => setListing(!listing)}>
          <FolderSearch /> List my logs
        </button>
        <FileButton className="button" onFiles={mutate}>
          <Upload /> Choose files
        </FileButton>
      </div>
      {listing && <LogList />}
    </div>
  );
}
