import { fromBytes, messageOf } from "@context-lab/core";
import { indentJson, parseEdit } from "@context-lab/wire";
import { type ReactNode, useDeferredValue, useMemo, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import type { ShownRequest } from "../data/requests.ts";
import { usePlatform } from "../platform.ts";
import { Modal, ModalActions } from "../ui/modal.tsx";

export function EditDialog({
  request: { manifest, context },
  onClose,
}: {
  request: ShownRequest;
  onClose(): void;
}): ReactNode {
  const { CodeView } = usePlatform();
  const { replayEdited, replaying, prompt } = useScreen();
  const [start] = useState(() => indentJson(fromBytes(context)));
  const [text, setText] = useState(start);
  const checked = useDeferredValue(text);
  const problem = useMemo(() => {
    try {
      parseEdit(manifest.format, checked);
      return null;
    } catch (error) {
      return messageOf(error);
    }
  }, [manifest.format, checked]);
  return (
    <Modal wide title="Edit and replay" onClose={onClose}>
      <div className="pane-fill editor-frame">
        <CodeView text={start} language="json" label="Request body to edit" onChange={setText} />
      </div>
      <ModalActions
        aside={
          <p className={problem ? "problem" : "muted"} role="status">
            {problem ?? `It goes to ${prompt.model}, indented as it is here. The original stays as it is.`}
          </p>
        }
      >
        <button
          type="button"
          className="button primary"
          disabled={replaying || problem !== null}
          onClick={() => replayEdited(text, onClose)}
        >
          Replay
        </button>
      </ModalActions>
    </Modal>
  );
}
