import { Paperclip, X } from "lucide-react";
import type { ReactNode } from "react";
import { useScreen } from "../conversation/screen.ts";
import { FileButton } from "../ui/file-button.tsx";
import { useAttach } from "./attach.ts";

export function AttachButton(): ReactNode {
  return (
    <FileButton
      className="button icon"
      aria-label="Attach files"
      title="Attach files to the next turn"
      onFiles={useAttach()}
    >
      <Paperclip />
    </FileButton>
  );
}

export function AttachmentList(): ReactNode {
  const { prompt, setPrompt } = useScreen();
  if (prompt.attachments.length === 0) return null;
  return (
    <div className="attachments">
      {prompt.attachments.map((file) => (
        <button
          key={file.name}
          type="button"
          className="button"
          aria-label={`Remove ${file.name}`}
          onClick={() => setPrompt({ attachments: prompt.attachments.filter((other) => other !== file) })}
        >
          <code className="clip">attachments/{file.name}</code> <X />
        </button>
      ))}
    </div>
  );
}
