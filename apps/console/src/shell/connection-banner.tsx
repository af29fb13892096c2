import type { ReactNode } from "react";
import { useIsBehind } from "../data/behind.ts";
import { useLiveUpdates } from "../data/live-updates.ts";

export function ConnectionBanner(): ReactNode {
  const isConnected = useLiveUpdates();
  const isBehind = useIsBehind();
  if (!isConnected) {
    return (
      <p className="connection" role="alert">
        The server does not answer. Start it again with the same command, and this page will reconnect.
      </p>
    );
  }
  if (!isBehind) return null;
  return (
    <p className="connection behind" role="status">
      The latest recorded calls may not be shown yet. They are saved, and wait for the store. If this lasts, look for
      another program that keeps the store locked.
    </p>
  );
}
