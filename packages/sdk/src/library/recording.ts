import { type FetchParts, FetchRecorder, fetchFromFixture, isLocalPort } from "@context-lab/capture";
import { SpoolWriter } from "@context-lab/store";
import type { ContextLab } from "../open.ts";
import { findServers } from "../server-notice.ts";
import { giveUpIfLocked } from "../unless-locked.ts";

/** A server reads the spool of a SQLite store itself, so this only keeps the spool of a long run small. */
const TAKE_AFTER_MS = 5_000;

/** The `fetch` behind each lab's own. A lab that finds another's in `globalThis` must not record through it. */
const SENDERS = new WeakMap<typeof fetch, typeof fetch>();

export interface Recording extends Pick<FetchRecorder, "saved" | "close"> {
  fetch: typeof fetch;
  fixtureFetch: typeof fetch;
}

interface RecordingParts extends Pick<FetchParts, "runs" | "requireOpen" | "onUnread"> {
  /** Whether a caller is waiting for the store. */
  isInUse(): boolean;
}

/** Records the calls of this process. */
export function startRecording(lab: ContextLab, { isInUse, ...parts }: RecordingParts): Recording {
  let isTakeDue = false;
  let isClosed = false;

  /** Nobody waits for this, so its wait for a lock must not keep the process alive. */
  function take(): void {
    if (isClosed) return;
    giveUpIfLocked(lab.store, lab.store.spool.take(), isInUse).then(
      (isDone) => isDone || takeLater(),
      // The calls stay in the spool, and the next read meets the same fault and throws it.
      () => undefined,
    );
  }

  function takeLater(): void {
    if (isTakeDue) return;
    isTakeDue = true;
    setTimeout(() => {
      isTakeDue = false;
      take();
    }, TAKE_AFTER_MS).unref();
  }

  const recorder = new FetchRecorder({
    spool: new SpoolWriter(lab.spoolFolder, lab.report),
    upstreams: lab.upstreams,
    ...parts,
    onSpooled() {
      // The server of a shared store may not see this machine's spool.
      if (lab.store.jobs) take();
      else takeLater();
    },
    async recordsItself(url) {
      const servers = url.pathname.startsWith("/proxy/") ? await findServers(lab) : [];
      return servers.some((server) => isLocalPort(url, Number(new URL(server).port)));
    },
  });

  const remote = { send: SENDERS.get(globalThis.fetch) ?? globalThis.fetch, isFixture: false };
  const fixture = { send: fetchFromFixture(lab), isFixture: true };
  const recording: Recording = {
    fetch: (input, init) => recorder.fetch(remote, input, init),
    fixtureFetch: (input, init) => recorder.fetch(fixture, input, init),
    saved: () => recorder.saved(),
    close() {
      isClosed = true;
      return recorder.close();
    },
  };
  SENDERS.set(recording.fetch, remote.send);
  return recording;
}
