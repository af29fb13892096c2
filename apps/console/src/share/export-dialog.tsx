import { type Conversation, EXPORT_FORMATS, type ExportFormat, plural, type RedactionReview } from "@context-lab/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { useSearchParams } from "react-router";
import { download } from "../files/transfer.ts";
import { usePlatform } from "../platform.ts";
import { Modal, ModalActions } from "../ui/modal.tsx";
import { capitalised } from "../ui/words.ts";
import "./share.css";

const TYPING_MS = 400;
const FORMATS: Record<ExportFormat, string> = {
  html: "The console in one page, which opens from disk",
  json: "Everything, for import into another Context Lab",
  md: "A short report for a bug tracker",
  har: "The calls, for other tools",
};

function fileName(title: string, format: ExportFormat): string {
  return `${(title.match(/[\p{L}\p{N}]+/gu) ?? ["conversation"]).join("-").slice(0, 60)}.${format}`;
}

function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

interface ReviewProps {
  review: RedactionReview;
  keep: string[];
  onKeep(ids: string[]): void;
}

function Review({ review: { items, warnings }, keep, onKeep }: ReviewProps): ReactNode {
  return (
    <>
      <p className="muted" role="status">
        {items.length === 0
          ? "No secret was found. Only known forms are looked for, and not in images."
          : `${plural(items.length, "text")} found. Each that is ticked is replaced everywhere, and the requests that held it are marked as altered.`}
      </p>
      <ul className="redactions">
        {items.map(({ id, kind, byPattern, masked, place, before }) => (
          <li key={id}>
            <label className="check">
              <input
                type="checkbox"
                checked={byPattern || !keep.includes(id)}
                disabled={byPattern}
                onChange={({ target }) => onKeep(target.checked ? keep.filter((kept) => kept !== id) : [...keep, id])}
              />
              <span>
                {capitalised(kind)} <span className="muted">in {place}</span>
                <code>
                  <span className="muted">{before}</span> {masked}
                </code>
              </span>
            </label>
          </li>
        ))}
      </ul>
      {warnings.map((warning) => (
        <p key={warning} className="caveat">
          {warning}
        </p>
      ))}
    </>
  );
}

export function ExportDialog({
  conversation: { id, title },
  onClose,
}: {
  conversation: Conversation;
  onClose(): void;
}): ReactNode {
  const { source } = usePlatform();
  const trace = useSearchParams()[0].get("q") || undefined;
  const [format, setFormat] = useState<ExportFormat>("html");
  const [typed, setTyped] = useState("");
  const [keep, setKeep] = useState<string[]>([]);
  const settled = useSettled(typed);
  const patterns = settled.split("\n").filter((line) => line.trim() !== "");
  const review = useQuery({
    queryKey: ["redactions", id, patterns],
    queryFn: ({ signal }) => source.call("reviewExport", { id, body: { patterns }, signal }),
    gcTime: 0,
  });
  const write = useMutation({
    async mutationFn() {
      // A title may hold the very text that is redacted.
      const name = fileName(review.data?.items.length === 0 ? title : id, format);
      download(await source.call("exportConversation", { id, body: { format, patterns, keep, trace } }), name);
    },
    onSuccess: onClose,
  });
  return (
    <Modal title="Export the conversation" onClose={onClose}>
      <fieldset className="formats" aria-label="Format">
        {EXPORT_FORMATS.map((each) => (
          <label key={each} className="check">
            <input type="radio" name="format" checked={format === each} onChange={() => setFormat(each)} />
            <code>.{each}</code> {FORMATS[each]}
          </label>
        ))}
      </fieldset>
      <label className="patterns">
        Also redact, by one regular expression a line
        <textarea
          className="field"
          rows={2}
          spellCheck={false}
          placeholder="\S+@example\.com"
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      </label>
      {review.data ? (
        <Review review={review.data} keep={keep} onKeep={setKeep} />
      ) : (
        <p className={review.error ? "problem" : "muted"} role="status">
          {review.error?.message ?? "Looking for secrets…"}
        </p>
      )}
      <ModalActions>
        <button
          type="button"
          className="button primary"
          disabled={!review.data || typed !== settled || write.isPending}
          onClick={() => write.mutate()}
        >
          {write.isPending ? "Writing…" : "Export"}
        </button>
      </ModalActions>
    </Modal>
  );
}
