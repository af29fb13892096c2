import { byteSize, LIMITS } from "@context-lab/core";
import { useMutation } from "@tanstack/react-query";
import { Paperclip, X } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { useScreen } from "../conversation/screen.ts";
import { toBase64 } from "../files/transfer.ts";

export function AttachButton(): ReactNode {
  const { prompt, setPrompt } = useScreen();
  const picker = useRef<HTMLInputElement>(null);
  const attach = useMutation({
    async mutationFn(files: File[]) {
      const large = files.find(({ size }) => size > LIMITS.fileBytes);
      if (large)
        throw new Error(
          `${large.name} is larger than the limit of ${byteSize(LIMITS.fileBytes)}. Attach a smaller file.`,
        );
      return Promise.all(
        files.map(async (file) => ({ name: file.name, base64: toBase64(new Uint8Array(await file.arrayBuffer())) })),
      );
    },
    onSuccess: (added) =>
      setPrompt({
        attachments: [...prompt.attachments.filter(({ name }) => added.every((file) => file.name !== name)), ...added],
      }),
  });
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
          attach.mutate([...(target.files ?? [])]);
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
