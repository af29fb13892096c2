import { Upload } from "lucide-react";
import type { ReactNode } from "react";
import { useImport } from "../shell/use-import.ts";
import { FileButton } from "../ui/file-button.tsx";

export function ImportCard(): ReactNode {
  const { mutate } = useImport();
  return (
    <div className="card card-row import-card">
      <div className="grow">
        <b>Drop a chat transcript anywhere</b>
        <p className="muted">OpenAI or Anthropic messages, as JSON or JSON Lines. The file stays on this machine.</p>
      </div>
      <FileButton className="button" onFiles={mutate}>
        <Upload /> Choose files
      </FileButton>
    </div>
  );
}
