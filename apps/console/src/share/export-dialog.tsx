import { EXPORT_FORMATS, type ExportFormat, exportStatus, type RedactionReview } from "@context-lab/api";
import { type Conversation, plural } from "@context-lab/core";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { z } from "zod";
import { useReply } from "../data/use-route.ts";
import { download } from "../files/transfer.ts";
import { usePlatform } from "../platform.ts";
import { Button } from "../ui/controls.tsx";
import { useKept } from "../ui/kept.ts";
import { Modal, ModalActions } from "../ui/modal.tsx";
import { useSettled } from "../ui/use-settled.ts";
import { capitalised } from "../ui/words.ts";
import { useReview } from "./use-review.ts";
import "./share.css";

const TYPING_MS = 400;
const PROGRESS_MS = 400;
const FORMATS: Record<ExportFormat, string> = {
  html: "The console in one page, which opens from disk",
  json: "Everything, for import into another Context Lab",
  md: "A short report for a bug tracker",
  har: "The calls, for other tools",
};

function fileName(title: string, format: ExportFormat): string {
  return `${(title.match(/[\p{L}\p{N}]+/gu) ?? ["conversation"]).join("-").slice(0, 60)}.${format}`;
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
          ? "No secret was found in the text. One that has neither a known form nor a telling name needs a pattern."
          : `${plural(items.length, "item")} found. Each that is ticked is taken out, and the requests that held it are marked as altered.`}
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

/** The server lists an export once its process has started. Until then `waiting` is shown. */
function Progress({ ids, waiting }: { ids: readonly string[]; waiting: string }): ReactNode {
  const { data } = useReply("listExports", {}, { refetchInterval: PROGRESS_MS, gcTime: 0 });
  const progress = data?.items.findLast(({ conversation }) => ids.includes(conversation));
  const place = progress && ids.length > 1 ? `${ids.indexOf(progress.conversation) + 1} of ${ids.length} · ` : "";
  const isMeasured = progress !== undefined && progress.total > 0;
  return (
    <p className="muted line" role="status">
      <progress aria-label="Progress" {...(isMeasured && { max: progress.total, value: progress.done })} />
      {progress ? place + exportStatus(progress) : waiting}
    </p>
  );
}

interface ExportProps {
  conversations: readonly Conversation[];
  /** The text that is traced on screen, on which the export of a single conversation opens. */
  trace?: string | undefined;
  onClose(): void;
}

/** Closing the dialog hangs up on its review and its export, which cancels them. */
export function ExportDialog({ conversations, trace, onClose }: ExportProps): ReactNode {
  const { source } = usePlatform();
  const ids = conversations.map(({ id }) => id);
  const only = conversations.length === 1 ? conversations[0] : undefined;
  const [format, setFormat] = useState<ExportFormat>("html");
  const [typed = "", setTyped] = useKept(`patterns of ${only?.id ?? "several"}`, z.string());
  const [keep, setKeep] = useState<string[]>([]);
  const settled = useSettled(typed, TYPING_MS);
  const patterns = settled.split("\n").filter((line) => line.trim() !== "");
  const review = useReview(conversations, { patterns, trace });
  const writing = useRef<AbortController>(null);
  useEffect(() => () => writing.current?.abort(), []);
  const write = useMutation({
    async mutationFn() {
      writing.current = new AbortController();
      const { signal } = writing.current;
      const body = { format, patterns, keep };
      try {
        if (only) {
          // A title may hold the very text that is redacted.
          const name = fileName(review.data?.items.length === 0 ? only.title : only.id, format);
          download(await source.call("exportConversation", { id: only.id, body: { ...body, trace }, signal }), name);
        } else {
          download(await source.call("exportMany", { body: { ...body, ids }, signal }), "conversations.zip");
        }
        onClose();
      } catch (error) {
        if (!signal.aborted) throw error;
      }
    },
  });
  return (
    <Modal title={only ? "Export the conversation" : `Export ${plural(ids.length, "conversation")}`} onClose={onClose}>
      {!only && <p className="muted">Each becomes one file, with its sub-agents. They come in one ZIP archive.</p>}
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
      ) : review.error ? (
        <p className="problem" role="status">
          {review.error.message}
        </p>
      ) : (
        <Progress ids={ids} waiting="Looking for secrets…" />
      )}
      {write.isPending && <Progress ids={ids} waiting="Starting the export…" />}
      <ModalActions onDiscard={typed ? () => setTyped(undefined) : undefined}>
        <Button
          className="primary"
          disabled={!review.data || typed !== settled || write.isPending}
          onClick={() => write.mutate()}
        >
          {write.isPending ? "Writing…" : "Export"}
        </Button>
      </ModalActions>
    </Modal>
  );
}
