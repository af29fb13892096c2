import type { ReactNode } from "react";
import { useLiveUpdates } from "../data/live-updates.ts";

export function ConnectionBanner(): ReactNode {
  if (useLiveUpdates()) return null;
  return (
    <p className="connection" role="alert">
      The server does not answer. Start it again with the same command, and this page will reconnect.
    </p>
  );
}
