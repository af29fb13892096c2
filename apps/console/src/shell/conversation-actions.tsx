import { type Conversation, LIMITS } from "@context-lab/core";
import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";
import { usePlatform } from "../platform.ts";
import { Button } from "../ui/controls.tsx";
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
          <Button type="submit" className="primary" disabled={title.trim() === ""}>
            Rename
          </Button>
        </ModalActions>
      </form>
    </Modal>
  );
}
