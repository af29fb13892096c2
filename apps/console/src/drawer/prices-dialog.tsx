import { useMutation, useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { usePrices } from "../data/diagnosis.ts";
import { usePlatform } from "../platform.ts";
import { Modal, ModalActions } from "../ui/modal.tsx";
import { Loaded } from "../ui/states.tsx";

export function PricesDialog({ onClose }: { onClose(): void }): ReactNode {
  const { source, CodeView } = usePlatform();
  const client = useQueryClient();
  const [edited, setEdited] = useState<string>();
  const [problem, setProblem] = useState<string>();
  const save = useMutation({
    mutationFn: (yaml: string) =>
      source.call("savePrices", { body: { yaml } }).then(
        () => {
          void client.invalidateQueries({ queryKey: ["diagnosis"] });
          onClose();
        },
        (error: Error) => setProblem(error.message),
      ),
  });
  return (
    <Modal wide title="Prices" onClose={onClose}>
      <div className="pane-fill editor-frame">
        <Loaded query={usePrices()} what="The prices">
          {(yaml) => <CodeView text={yaml} language="yaml" label="Price table" onChange={setEdited} />}
        </Loaded>
      </div>
      <ModalActions
        aside={
          <p className={problem ? "problem" : "muted"} role="status">
            {problem ?? "Save an empty table to get the built-in one back."}
          </p>
        }
      >
        <button
          type="button"
          className="button primary"
          disabled={edited === undefined}
          onClick={() => save.mutate(edited ?? "")}
        >
          Save
        </button>
      </ModalActions>
    </Modal>
  );
}
