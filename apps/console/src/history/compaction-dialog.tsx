import { type EventOf, figure, fromRanges, plural, rangeLabel } from "@context-lab/core";
import { type ReactNode, useMemo, useState } from "react";
import { Link } from "react-router";
import { useScreen } from "../conversation/screen.ts";
import { useEvent } from "../data/queries.ts";
import { useReply } from "../data/use-route.ts";
import { Checkbox, EntryButton } from "../ui/controls.tsx";
import { FullText, Gist } from "../ui/entry.tsx";
import { Modal, ModalActions } from "../ui/modal.tsx";
import { VirtualList } from "../ui/virtual-rows.tsx";
import { wordsFor } from "./event-words.ts";

function Replaced({ seq }: { seq: number }): ReactNode {
  const { conversation, trace } = useScreen();
  const event = useEvent(conversation.id, seq, conversation.events);
  const [opened, setOpened] = useState(false);
  if (!event) return <div className="entry" />;
  const { label, text } = wordsFor(event);
  return (
    <>
      <EntryButton
        aria-expanded={opened}
        data-traced={trace.data?.events.includes(seq)}
        onClick={() => setOpened(!opened)}
      >
        <span className="entry-number">#{seq}</span>
        <span className="entry-label">{label}</span>
        <Gist text={text} />
      </EntryButton>
      {opened && <FullText text={text} />}
    </>
  );
}

/** The call may be in a conversation below this one. There is no link to one that was deleted, or left out of an export. */
function WriterLink({ id, label, onFollow }: { id: string; label: string; onFollow(): void }): ReactNode {
  const { data: call } = useReply("getRequest", { id }, { retry: false });
  if (!call) return null;
  return (
    <Link to={`/c/${call.conversation}?request=${id}`} onClick={onFollow}>
      {label}
    </Link>
  );
}

/** A summary, beside what it took the place of. */
export function CompactionDialog({
  event,
  onClose,
}: {
  event: EventOf<"history.compacted">;
  onClose(): void;
}): ReactNode {
  const { rounds, trace, address } = useScreen();
  const [onlyTraced, setOnlyTraced] = useState(false);
  const all = useMemo(() => fromRanges([event.drops]), [event]);
  const traced = trace.data?.events ?? [];
  const hits = traced.filter((seq) => seq >= event.drops.from && seq <= event.drops.to);
  const next = rounds.findIndex(({ upTo }) => upTo >= event.seq);
  const before = rounds[next - 1]?.usage?.input;
  const after = rounds[next]?.usage?.input;
  const isEncrypted = event.parts.some(({ type }) => type === "opaque");
  const { requests = [] } = event;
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
              <Checkbox label="Only with the traced text" checked={onlyTraced} onChange={setOnlyTraced} />
            )}
          </div>
          <VirtualList className="compaction-side" rows={onlyTraced ? hits : all}>
            {(seq) => <Replaced key={seq} seq={seq} />}
          </VirtualList>
        </section>
        <section aria-label="The summary">
          <div className="line">
            <h3 className="grow">The summary{isEncrypted && <span className="muted">, partly encrypted</span>}</h3>
            {requests.map((id, index) => (
              <WriterLink
                key={id}
                id={id}
                label={requests.length === 1 ? "The call that wrote it" : `Summary call ${index + 1}`}
                onFollow={onClose}
              />
            ))}
          </div>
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
