import { Upload } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { useImport } from "../shell/use-import.ts";

export function ImportCard(): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  const { mutate } = useImport();
  return (
    <div className="card card-row import-card">
      <div className="grow">
        <b>Drop a chat transcript anywhere</b>
        <p className="muted">OpenAI or Anthropic messages, as JSON or JSON Lines. The file stays on this machine.</p>
      </div>
      <button type="button" className="button" onClick={() => picker.current?.click()}>
        <Upload /> Choose files
      </button>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          mutate([...(target.files ?? [])]);
          target.value = "";
        }}
      />
    </div>
  );
}
