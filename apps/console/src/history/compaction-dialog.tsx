import { type EventOf, figure, fromRanges, plural, rangeLabel } from "@context-lab/core";
import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useMemo, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useEvent } from "../data/queries.ts";
import { FullText, Gist } from "../ui/entry.tsx";
import { Modal, ModalActions } from "../ui/modal.tsx";
import { VirtualRows } from "../ui/virtual-rows.tsx";
import { wordsFor } from "./event-words.ts";

function Replaced({ seq }: { seq: number }): ReactNode {
  const { conversation, trace } = useScreen();
  const event = useEvent(conversation.id, seq, conversation.events);
  const [opened, setOpened] = useState(false);
  if (!event) return <div className="entry" />;
  const { label, text } = wordsFor(event);
  return (
    <>
      <button
        type="button"
        className="entry"
        aria-expanded={opened}
        data-traced={trace.data?.events.includes(seq)}
        onClick={() => setOpened(!opened)}
      >
        <span className="entry-number">#{seq}</span>
        <span className="entry-label">{label}</span>
        <Gist text={text} />
      </button>
      {opened && <FullText text={text} />}
    </>
  );
}

function ReplacedList({ seqs }: { seqs: number[] }): ReactNode {
  // A dialog's content is mounted after its first render, so a ref would still be empty.
  const [scroller, setScroller] = useState<HTMLDivElement | null>(null);
  const list = useVirtualizer({ count: seqs.length, getScrollElement: () => scroller, estimateSize: () => 24 });
  return (
    <div ref={setScroller} className="compaction-side">
      <VirtualRows list={list} rows={seqs}>
        {(seq) => <Replaced key={seq} seq={seq} />}
      </VirtualRows>
    </div>
  );
}

/** A summary, beside what it took the place of. */
function CompactionDialog({ event, onClose }: { event: EventOf<"history.compacted">; onClose(): void }): ReactNode {
  const { rounds, trace, address } = useScreen();
  const [onlyTraced, setOnlyTraced] = useState(false);
  const all = useMemo(() => fromRanges([event.drops]), [event]);
  const traced = trace.data?.events ?? [];
  const hits = traced.filter((seq) => seq >= event.drops.from && seq <= event.drops.to);
  const next = rounds.findIndex(({ upTo }) => upTo >= event.seq);
  const [before, after] = [rounds[next - 1]?.usage?.input, rounds[next]?.usage?.input];
  const isEncrypted = event.parts.some(({ type }) => type === "opaque");
  const fate = traced.includes(event.seq)
    ? "The summary holds it."
    : isEncrypted
      ? "Whether the summary holds it is unknown."
      : "The summary lacks it.";
  return (
    <Modal wide title={`The compaction at event ${event.seq}`} onClose={onClose}>
      <p className="muted">
        {before && after ? `Reported input went from ${figure(before)} to ${figure(after)} tokens. ` : ""}
        {address.q
          ? `“${address.q}” is in ${hits.length} of the replaced events. ${fate}`
          : "Trace a text to see whether it survived."}
      </p>
      <div className="compaction">
        <section aria-label="What was replaced">
          <div className="line">
            <h3 className="grow">
              Replaced: {plural(all.length, "event")} <span className="muted">#{rangeLabel([event.drops])}</span>
            </h3>
            {hits.length > 0 && (
              <label className="check">
                <input type="checkbox" checked={onlyTraced} onChange={({ target }) => setOnlyTraced(target.checked)} />{" "}
                Only with the traced text
              </label>
            )}
          </div>
          <ReplacedList seqs={onlyTraced ? hits : all} />
        </section>
        <section aria-label="The summary">
          <h3>The summary{isEncrypted && <span className="muted">, partly encrypted</span>}</h3>
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and so needs the focus for the keys. */}
          <pre className="compaction-side" tabIndex={0}>
            {wordsFor(event).text}
          </pre>
        </section>
      </div>
      <ModalActions close="Close" />
    </Modal>
  );
}

/** Opens the compaction that is event `seq`. */
export function CompactionLink({ seq, children }: { seq: number; children: string }): ReactNode {
  const { conversation } = useScreen();
  const event = useEvent(conversation.id, seq, conversation.events);
  const [opened, setOpened] = useState(false);
  if (event?.type !== "history.compacted") return null;
  return (
    <>
      <button type="button" className="link" onClick={() => setOpened(true)}>
        {children}
      </button>
      {opened && <CompactionDialog event={event} onClose={() => setOpened(false)} />}
    </>
  );
}
