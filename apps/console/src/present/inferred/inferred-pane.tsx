import type { ReactNode } from "react";
import { InferredLiveSection } from "./live-section.tsx";
import { InferredMapSection } from "./map-section.tsx";
import "./inferred.css";

/** The live view and the workspace map of an agent that records neither. */
export function InferredPane({ request }: { request: string }): ReactNode {
  return (
    <div className="present">
      <InferredLiveSection request={request} />
      <InferredMapSection request={request} />
    </div>
  );
}
