import type { CacheBreak, CacheRow } from "@context-lab/analysis";
import { cacheReuse, dollars, figure, plural } from "@context-lab/core";
import { type ReactNode, Suspense, useMemo, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useCacheRows } from "../data/diagnosis.ts";
import { useOverview } from "../data/queries.ts";
import { usePlatform } from "../platform.ts";
import { Chip } from "../ui/chip.tsx";
import { LinkButton } from "../ui/controls.tsx";
import { lazyPart } from "../ui/lazy-part.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { EnterPrice } from "./enter-price.tsx";

const CachePlot = lazyPart(async () => (await import("./cache-plot.tsx")).CachePlot);
const PricesDialog = lazyPart(async () => (await import("./prices-dialog.tsx")).PricesDialog);

function TotalCost({ rows }: { rows: CacheRow[] }): ReactNode {
  const { isFile } = usePlatform();
  const [pricing, setPricing] = useState(false);
  const priced = rows.flatMap(({ cost }) => cost ?? []);
  const total = priced.reduce((sum, cost) => sum + cost, 0);
  const share = priced.length < rows.length ? `${figure(priced.length)} of ` : "";
  const unpriced = new Set(rows.flatMap((row) => row.unpriced));
  return (
    <>
      <p>
        {priced.length === 0 ? "No cost is known." : `${dollars(total)} for ${share}${plural(rows.length, "request")}.`}{" "}
        {!isFile && <LinkButton onClick={() => setPricing(true)}>Prices</LinkButton>}
      </p>
      {[...unpriced].map((model) => (
        <p key={model}>
          The price of {model} is unknown. <EnterPrice model={model} />
        </p>
      ))}
      <Suspense>{pricing && <PricesDialog onClose={() => setPricing(false)} />}</Suspense>
    </>
  );
}

function CacheFigure({ id, label, rows }: { id: string; label?: string | undefined; rows: CacheRow[] }): ReactNode {
  const { conversation, selected, showRequest } = useScreen();
  const requests = useOverview(id).data?.requests;
  const rounds = useMemo(() => requests?.filter(({ purpose }) => purpose === "round") ?? [], [requests]);
  const reuse = cacheReuse(rounds);
  return (
    <figure className="cache-figure" data-current={id === conversation.id}>
      <figcaption>
        {label && <b>{label}</b>}
        {!label && <TotalCost rows={rows} />}
        {reuse === null ? (
          <p className="muted">Reuse shows from the second request whose reply reports its cache.</p>
        ) : (
          <p>
            <b>{Math.round(reuse * 100)}%</b> of prefix tokens were read from the{" "}
            {rounds.every(({ model }) => model === "fixture") && "simulated "}cache, after the first request.
          </p>
        )}
        <p className="muted">■ read ━ eligible □ input ▲ break</p>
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

function lossOf({ lost, missed, cost }: CacheBreak): string {
  if (lost === 0) return "No cached token is lost";
  if (missed === null) return `${plural(lost, "token")} lost (estimate)`;
  return `About ${plural(missed, "reported token")} lost${cost ? `, ${dollars(cost)} extra` : ""}`;
}

function RequestCache({ row }: { row: CacheRow }): ReactNode {
  const { go } = useScreen();
  const { tokens, eligible, input, read, written, cost, unpriced, rules, break: broken } = row;
  const reported = [
    read !== null && `${figure(read)} read`,
    written !== null && `${figure(written)} written`,
    input !== null && `${figure(input)} in all`,
  ].filter(Boolean);
  return (
    <dl className="facts cache-facts">
      {broken && (
        <>
          <dt>{broken.lost > 0 ? "Break" : "Change"}</dt>
          <dd>
            <Chip tone={broken.lost > 0 ? "warn" : "plain"}>{broken.cause}</Chip> {broken.detail}
            {broken.path && `, at ${broken.path}`}. {lossOf(broken)}.{" "}
            <LinkButton onClick={() => go({ tab: "diff", against: broken.against })}>Diff</LinkButton>
          </dd>
        </>
      )}
      <dt>Eligible</dt>
      <dd>
        {figure(eligible ?? 0)} of {plural(tokens, "token")} <span className="muted">(estimate) · {rules}</span>
      </dd>
      <dt>Reported</dt>
      <dd>
        {[reported.join(", ") || "nothing", cost === null ? unpriced.length > 0 && "price unknown" : dollars(cost)]
          .filter(Boolean)
          .join(" · ")}
      </dd>
    </dl>
  );
}

function ConversationCache({ id, label }: { id: string; label?: string }): ReactNode {
  const { selected } = useScreen();
  const empty = (
    <Empty title="No exact request yet">What a cache could hold depends on the bytes that were sent.</Empty>
  );
  return (
    <Loaded query={useCacheRows(id)} what="The cache" empty={empty}>
      {(rows) => {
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
