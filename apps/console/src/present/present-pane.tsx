import { plural } from "@context-lab/core";
import { Tabs } from "radix-ui";
import type { ReactNode } from "react";
import type { ShownRequest } from "../data/requests.ts";
import { TabList } from "../ui/tab-list.tsx";
import "./present.css";

/** What was true in the selected round. */
export function PresentPane({ manifest: { liveView } }: { manifest: ShownRequest["manifest"] }): ReactNode {
  if (!liveView) return null;
  const { round, roundLimit, now, zone, elapsedSeconds, prefixTokens, text } = liveView;
  return (
    <Tabs.Root asChild defaultValue="rendered">
      <section className="pane" aria-label="Live view">
        <div className="pane-head">
          <h2 className="pane-title grow">Live view</h2>
          <TabList label="Forms of the live view" tabs={{ rendered: "Rendered", sent: "As sent" }} />
        </div>
        <Tabs.Content className="present-block" value="rendered">
          <dl className="facts">
            <dt>Round</dt>
            <dd className="line">
              <span className="gauge" data-part="live">
                <span style={{ width: `${(round / roundLimit) * 100}%` }} />
              </span>
              {round} of {roundLimit}
            </dd>
            <dt>Time</dt>
            <dd>
              {now.slice(11, 19)} UTC · {elapsedSeconds} s into the turn
            </dd>
            <dt>Zone</dt>
            <dd>{zone}</dd>
            <dt>Prefix</dt>
            <dd>{plural(prefixTokens, "token")} (estimate)</dd>
          </dl>
        </Tabs.Content>
        <Tabs.Content className="present-block" value="sent">
          <pre>{text}</pre>
        </Tabs.Content>
      </section>
    </Tabs.Root>
  );
}
