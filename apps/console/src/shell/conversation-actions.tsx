import { type Conversation, LIMITS, plural } from "@context-lab/core";
import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";
import { usePlatform } from "../platform.ts";
import { Modal, ModalActions } from "../ui/modal.tsx";

export function useNewConversation(): UseMutationResult<Conversation, Error, void> {
  const { source } = usePlatform();
  const navigate = useNavigate();
  return useMutation({
    mutationFn: () => source.call("createConversation", { body: {} }),
    onSuccess: ({ id }) => navigate(`/c/${id}`),
  });
}

interface DialogProps {
  conversation: Conversation;
  onClose(): void;
}

export function RenameDialog({ conversation, onClose }: DialogProps): ReactNode {
  const { source } = usePlatform();
  const [title, setTitle] = useState(conversation.title);
  const rename = useMutation({
    mutationFn: () => source.call("renameConversation", { id: conversation.id, body: { title } }),
    onSuccess: onClose,
  });
  return (
    <Modal title="Rename the conversation" onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          rename.mutate();
        }}
      >
        <input
          className="field"
          aria-label="Title"
          maxLength={LIMITS.titleChars}
          value={title}
          onChange={({ target }) => setTitle(target.value)}
        />
        <ModalActions>
          <button type="submit" className="button primary" disabled={title.trim() === ""}>
            Rename
          </button>
        </ModalActions>
      </form>
    </Modal>
  );
}

export function DeleteDialog({ conversation, onClose }: DialogProps): ReactNode {
  const { source } = usePlatform();
  const navigate = useNavigate();
  const remove = useMutation({
    mutationFn: () => source.call("deleteConversation", { id: conversation.id }),
    onSuccess: () => navigate("/"),
    onSettled: onClose,
  });
  return (
    <Modal title={`Delete “${conversation.title}”?`} onClose={onClose}>
      <p>
        This removes {plural(conversation.turns, "turn")}, with every saved request and replay. It cannot be undone.
      </p>
      <ModalActions>
        <button type="button" className="button danger" disabled={remove.isPending} onClick={() => remove.mutate()}>
          Delete
        </button>
      </ModalActions>
    </Modal>
  );
}
