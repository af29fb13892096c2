import { Upload } from "lucide-react";
import type { ReactNode } from "react";
import { useImport } from "../shell/use-import.ts";
import { FileButton } from "../ui/file-button.tsx";

export function ImportCard(): ReactNode {
  const { mutate } = useImport();
  return (
    <div className="card card-row import-card">
      <div className="grow">
        <b>Or drop a file anywhere</b>
        <p className="muted">A chat transcript, a HAR file or recorded exchanges. The file stays on this machine.</p>
      </div>
      <FileButton className="button" onFiles={mutate}>
        <Upload /> Choose files
      </FileButton>
    </div>
  );
}
