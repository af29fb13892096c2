import { type CacheRow, cacheReuse, figure, plural } from "@context-lab/core";
import { lazy, type ReactNode, Suspense, useMemo, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useCacheRows } from "../data/diagnosis.ts";
import { useOverview } from "../data/queries.ts";
import { usePlatform } from "../platform.ts";
import { Chip } from "../ui/chip.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { PricesDialog } from "./prices-dialog.tsx";

const CachePlot = lazy(async () => ({ default: (await import("./cache-plot.tsx")).CachePlot }));
const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumSignificantDigits: 3 });

function CacheFigure({ id, label, rows }: { id: string; label?: string | undefined; rows: CacheRow[] }): ReactNode {
  const { conversation, selected, showRequest } = useScreen();
  const requests = useOverview(id).data?.requests;
  const rounds = useMemo(() => requests?.filter(({ purpose }) => purpose === "round") ?? [], [requests]);
  const { isFile } = usePlatform();
  const [pricing, setPricing] = useState(false);
  const reuse = cacheReuse(rounds);
  const priced = rows.flatMap(({ cost }) => cost ?? []);
  return (
    <figure className="cache-figure" data-current={id === conversation.id}>
      <figcaption>
        {label && <b>{label}</b>}
        {reuse === null ? (
          <p className="muted">Reuse shows from the second request whose reply reports its cache.</p>
        ) : (
          <p>
            <b>{Math.round(reuse * 100)}%</b> of prefix tokens were read from the{" "}
            {rounds.every(({ model }) => model === "fixture") && "simulated "}cache, after the first request.
          </p>
        )}
        <p className="muted">■ read ━ eligible □ input ▲ break</p>
        {!label && (
          <p>
            {priced.length === 0
              ? "No cost is known."
              : `${DOLLARS.format(priced.reduce((sum, cost) => sum + cost))} for ${plural(priced.length, "request")}.`}{" "}
            {!isFile && (
              <button type="button" className="link" onClick={() => setPricing(true)}>
                Prices
              </button>
            )}
          </p>
        )}
        {pricing && <PricesDialog onClose={() => setPricing(false)} />}
      </figcaption>
      <Suspense>
        <CachePlot
          rounds={rounds}
          rows={rows}
          selected={selected?.id}
          onPick={id === conversation.id ? showRequest : undefined}
        />
      </Suspense>
    </figure>
  );
}

function RequestCache({ row }: { row: CacheRow }): ReactNode {
  const { go } = useScreen();
  const { tokens, eligible, input, read, written, cost, rules, break: broken } = row;
  const reported = [
    read !== null && `${figure(read)} read`,
    written !== null && `${figure(written)} written`,
    input !== null && `${figure(input)} in all`,
  ].filter(Boolean);
  return (
    <dl className="facts cache-facts">
      {broken && (
        <>
          <dt>Break</dt>
          <dd>
            <Chip tone="warn">{broken.cause}</Chip> {broken.detail}
            {broken.path && `, at ${broken.path}`}: {plural(broken.lost, "token")} lost.{" "}
            <button type="button" className="link" onClick={() => go({ tab: "diff", against: broken.against })}>
              Diff
            </button>
          </dd>
        </>
      )}
      <dt>Eligible</dt>
      <dd>
        {figure(eligible)} of {plural(tokens, "token")} <span className="muted">(estimate) · {rules}</span>
      </dd>
      <dt>Reported</dt>
      <dd>{[reported.join(", ") || "nothing", cost !== null && DOLLARS.format(cost)].filter(Boolean).join(" · ")}</dd>
    </dl>
  );
}

function ConversationCache({ id, label }: { id: string; label?: string }): ReactNode {
  const { selected } = useScreen();
  return (
    <Loaded query={useCacheRows(id)} what="The cache">
      {(rows) => {
        if (rows.length === 0)
          return (
            <Empty title="No exact request yet">What a cache could hold depends on the bytes that were sent.</Empty>
          );
        const row = label ? undefined : rows.find(({ request }) => request === selected?.id);
        return (
          <>
            <CacheFigure id={id} label={label} rows={rows} />
            {row && <RequestCache row={row} />}
          </>
        );
      }}
    </Loaded>
  );
}

/** A lab that compares conversations gets one plot for each. */
export function CacheView(): ReactNode {
  const { id, lab } = useScreen().conversation;
  const shown = lab && lab.conversations.length > 1 ? lab.conversations : [{ id }];
  return (
    <div className="cache-view">
      {shown.map((conversation) => (
        <ConversationCache key={conversation.id} {...conversation} />
      ))}
    </div>
  );
}
