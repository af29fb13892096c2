import type { ReactNode } from "react";
import { Modal, ModalActions } from "../ui/modal.tsx";
import { CaptureCard } from "./capture-card.tsx";
import { ImportCard } from "./import-card.tsx";
import "./home.css";

/** The two ways to bring an agent in, from any page that has the top bar's buttons. */
export function StartDialog({ way, onClose }: { way: "record" | "import"; onClose(): void }): ReactNode {
  return (
    <Modal title={way === "record" ? "Record an agent" : "Import"} onClose={onClose}>
      {way === "record" ? <CaptureCard /> : <ImportCard />}
      <ModalActions close="Close" />
    </Modal>
  );
}
