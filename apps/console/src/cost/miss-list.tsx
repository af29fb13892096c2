import type { CacheMiss, CostReport } from "@context-lab/analysis";
import { dollars, figure } from "@context-lab/core";
import type { ReactNode } from "react";
import { useScreen } from "../conversation/screen.ts";
import { EntryButton } from "../ui/controls.tsx";
import { roughly } from "../ui/words.ts";

export function causeName({ cause }: Pick<CacheMiss, "cause">): string {
  return cause === "unknown" ? "cause unknown" : cause;
}

function MissRow({ miss }: { miss: CacheMiss }): ReactNode {
  const { selected, showRequest } = useScreen();
  const { request, number, missed, lost, cost, atMost, detail } = miss;
  return (
    <li>
      <EntryButton
        className="cost-row"
        aria-current={request === selected?.id}
        title={detail}
        onClick={() => showRequest(request)}
      >
        <span className="cost-request">Request {figure(number)}</span>
        <span className="grow clip muted">{causeName(miss)}</span>
        <span className="cost-amount">
          {atMost && "≤ "}
          {cost === null ? `${roughly(missed ?? lost)} tok` : dollars(cost)}
        </span>
      </EntryButton>
    </li>
  );
}

/** Each miss with what it cost beyond a hit, the dearest first. */
export function MissList({ report: { misses, allMisses } }: { report: CostReport }): ReactNode {
  const { count, cost } = allMisses;
  return (
    <>
      <p className="cost-head">
        <b className="grow clip">{count === 1 ? "1 cache miss" : `${figure(count)} cache misses`}</b>
        {cost !== null && (
          <span className="figure">
            {misses.some(({ atMost }) => atMost) && "≤ "}
            {dollars(cost)} extra
          </span>
        )}
      </p>
      <ul>
        {misses.map((miss) => (
          <MissRow key={miss.request} miss={miss} />
        ))}
      </ul>
      {count > misses.length && (
        <p className="cost-note muted">The {figure(count - misses.length)} smaller ones are not listed.</p>
      )}
    </>
  );
}
