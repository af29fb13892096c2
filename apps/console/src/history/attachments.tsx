import { Paperclip, X } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useAttach } from "./attach.ts";

export function AttachButton(): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  const attach = useAttach();
  return (
    <>
      <button
        type="button"
        className="button icon"
        aria-label="Attach files"
        title="Attach files to the next turn"
        onClick={() => picker.current?.click()}
      >
        <Paperclip />
      </button>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          attach([...(target.files ?? [])]);
          target.value = "";
        }}
      />
    </>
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
