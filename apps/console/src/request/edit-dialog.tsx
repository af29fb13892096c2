import { isFromFixture } from "@context-lab/analysis";
import { fromBytes, isRecord, tryJson } from "@context-lab/core";
import { indentJson } from "@context-lab/formats";
import { type ReactNode, useDeferredValue, useMemo } from "react";
import { editName, useKeptText } from "../code/kept-text.ts";
import { useScreen } from "../conversation/screen.ts";
import { FIXTURE } from "../data/models.ts";
import { type ShownManifest, useRequest, useWholeRequest, type WholeRequest } from "../data/requests.ts";
import { usePlatform } from "../platform.ts";
import { useConversion } from "../replay/use-answerer.ts";
import { Destination } from "../shell/destination.tsx";
import { Button } from "../ui/controls.tsx";
import { Modal, ModalActions } from "../ui/modal.tsx";
import { Loaded } from "../ui/states.tsx";
import { type EditPlan, planEdit } from "./edit-plan.ts";

function PlanLine({ plan, manifest }: { plan: EditPlan; manifest: ShownManifest }): ReactNode {
  const original = useRequest(useScreen().selected?.id).data?.manifest;
  // An offline replay goes to a real model as its original would.
  const routed = original && isFromFixture(manifest) ? original : manifest;
  const converted = useConversion(routed, "model" in plan ? plan.model : FIXTURE);
  if ("problem" in plan) return plan.problem;
  return (
    <>
      It goes to {plan.model === FIXTURE ? "the fixture model, on this machine" : <Destination model={plan.model} />},{" "}
      {converted ? `converted to ${converted}` : "indented as it is here"}. {plan.remark} The original stays as it is.
    </>
  );
}

interface EditDialogProps {
  id: string;
  onClose(): void;
}

function Editor({
  id,
  request: { manifest, context },
  onClose,
}: EditDialogProps & { request: WholeRequest }): ReactNode {
  const { CodeView, isFile } = usePlatform();
  const { replayer, prompt } = useScreen();
  const chosen = isFile ? FIXTURE : prompt.model;
  const original = useMemo(() => {
    const text = fromBytes(context);
    const body = tryJson(text);
    const { format, notes } = manifest;
    return { format, notes, model: isRecord(body) ? body.model : undefined, text: indentJson(text) };
  }, [manifest, context]);
  const edit = useKeptText(editName(id), original.text);
  const checked = useDeferredValue(edit.text);
  const plan = useMemo(() => planEdit(original, checked, chosen), [original, checked, chosen]);
  // Until the latest keys have been checked, the line may name another model than the text does.
  const isReady = "model" in plan && checked === edit.text;
  const send = (): void => {
    if (!isReady) return;
    replayer.start(id, { body: edit.text, model: plan.model }, edit.settle);
    // The wait, and its Stop, are behind this dialog. The edit stays kept until the replay is saved.
    onClose();
  };
  return (
    <>
      <div className="pane-fill framed">
        <CodeView key={edit.key} {...edit.view} language="json" label="Request body to edit" />
      </div>
      <ModalActions
        onDiscard={edit.isEdited ? edit.discard : undefined}
        aside={
          <p className={"problem" in plan ? "problem" : "muted"} role="status">
            {replayer.isPending && "An earlier replay is still waiting. Close this to stop it. "}
            <PlanLine plan={plan} manifest={manifest} />
          </p>
        }
      >
        <Button className="primary" disabled={replayer.isPending || !isReady} onClick={send}>
          Replay
        </Button>
      </ModalActions>
    </>
  );
}

export function EditDialog({ id, onClose }: EditDialogProps): ReactNode {
  const query = useWholeRequest(id);
  return (
    <Modal wide title="Edit and replay" onClose={onClose}>
      <Loaded query={query} what="The request">
        {(request) => <Editor id={id} request={request} onClose={onClose} />}
      </Loaded>
    </Modal>
  );
}
