import { useMutation, useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";
import { AGENTS_KEY } from "../data/workspace.ts";
import { usePlatform } from "../platform.ts";
import { Button } from "../ui/controls.tsx";
import { Modal, ModalActions } from "../ui/modal.tsx";

export function DeleteAgent({ name, onDeleted }: { name: string; onDeleted: () => void }): ReactNode {
  const { source } = usePlatform();
  const client = useQueryClient();
  const navigate = useNavigate();
  const [isAsking, setAsking] = useState(false);
  const remove = useMutation({
    async mutationFn() {
      await source.call("deleteAgent", { id: name });
      onDeleted();
      await navigate("/agents");
      await client.invalidateQueries({ queryKey: AGENTS_KEY });
    },
    onSettled: () => setAsking(false),
  });
  const isDefault = name === "default";
  const action = isDefault ? "Reset" : "Delete";
  return (
    <>
      <Button onClick={() => setAsking(true)}>{action}</Button>
      {isAsking && (
        <Modal title={`${action} the agent “${name}”?`} onClose={() => setAsking(false)}>
          <p>
            {isDefault
              ? "The built-in agent takes the place of your version."
              : "A conversation that used it last needs another agent for its next turn."}{" "}
            Earlier turns keep the version that they used.
          </p>
          <ModalActions>
            <Button className="danger" disabled={remove.isPending} onClick={() => remove.mutate()}>
              {action}
            </Button>
          </ModalActions>
        </Modal>
      )}
    </>
  );
}
