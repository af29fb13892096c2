import type { Finding } from "@context-lab/analysis";
import { foldFindings, quotingLosses } from "@context-lab/analysis";
import { rangeLabel, toRanges } from "@context-lab/core";
import { type ReactNode, useMemo, useState } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useFindings } from "../data/diagnosis.ts";
import { useLosses } from "../data/losses.ts";
import { Chip } from "../ui/chip.tsx";
import { EntryButton, LinkButton } from "../ui/controls.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { VirtualList } from "../ui/virtual-rows.tsx";

const TONES = { error: "bad", warning: "warn", info: "plain" } as const;

function Rows({ findings }: { findings: Finding[] }): ReactNode {
  const { conversation, rounds, selected, go } = useScreen();
  const drops = useLosses(conversation.id).data?.drops;
  const groups = useMemo(() => foldFindings(quotingLosses(findings, drops ?? [])), [findings, drops]);
  const numbers = useMemo(() => new Map(rounds.map(({ id }, at) => [id, at + 1])), [rounds]);
  const [opened, setOpened] = useState<Finding>();
  const open = (finding: Finding): void => {
    setOpened(finding);
    const isBreak = finding.kind === "cache-break";
    go({
      request: finding.request,
      preview: null,
      against: null,
      tab: isBreak ? "diff" : null,
      event: isBreak ? null : (finding.events[0] ?? null),
    });
  };
  return (
    <VirtualList className="pane-body drawer-list" rows={groups}>
      {(group) => {
        const isOpen = group[0].group === opened?.group;
        const shown =
          (isOpen && group.length > 1 && opened.request === selected?.id
            ? opened
            : group.find(({ request }) => request === selected?.id)) ?? group[0];
        const requests = toRanges(group.map(({ request }) => numbers.get(request) ?? 0));
        const at = group.indexOf(shown);
        return (
          <>
            <EntryButton
              className="finding"
              aria-expanded={isOpen}
              onClick={() => (isOpen ? setOpened(undefined) : open(shown))}
            >
              <span className="severity">
                <Chip tone={TONES[shown.severity]}>{shown.severity}</Chip>
              </span>
              <b className="clip">{[shown.kind, shown.cause].filter(Boolean).join(" · ")}</b>
              <span className={isOpen ? "grow" : "grow clip"}>{shown.message}</span>
              <span className="figure clip">{`${group.length > 1 ? "requests" : "request"} ${rangeLabel(requests)}`}</span>
            </EntryButton>
            {isOpen && (
              <dl className="facts finding-facts">
                <dt>Evidence</dt>
                <dd>{shown.evidence}</dd>
                <dt>Remedy</dt>
                <dd>
                  {shown.remedy}{" "}
                  {group.length > 1 && (
                    <LinkButton onClick={() => open(group[at + 1] ?? group[0])}>Next of {group.length}</LinkButton>
                  )}
                </dd>
              </dl>
            )}
          </>
        );
      }}
    </VirtualList>
  );
}

export function FindingList(): ReactNode {
  const empty = <Empty title="No findings">No request shows any of the faults that Context Lab knows.</Empty>;
  return (
    <Loaded query={useFindings(useScreen().conversation.id)} what="The findings" empty={empty}>
      {(findings) => <Rows findings={findings} />}
    </Loaded>
  );
}
