import { excerpt } from "@context-lab/core";
import { Tabs } from "radix-ui";
import type { ReactNode } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useShortcuts } from "../ui/shortcuts.ts";
import { Empty } from "../ui/states.tsx";
import { TabList } from "../ui/tab-list.tsx";
import { OriginalColumn, PreviewColumn, ReplayColumn } from "./columns.tsx";
import { defaultTab, REQUEST_TABS, tabOf } from "./request-body.tsx";
import "./request.css";

export function RequestPane(): ReactNode {
  const screen = useScreen();
  const { conversation, selected, compared, rounds, replays, sideCalls, address, go, replay } = screen;
  const tab = tabOf(screen);
  const { http, ...always } = REQUEST_TABS;
  const overHttp =
    tab === "http" ||
    conversation.origin === "capture" ||
    [selected, compared].some((each) => each?.fidelity !== "logged" && each?.model.includes("/"));
  const exact = (selected?.fidelity ?? "exact") === "exact";
  const paired = compared !== undefined || address.preview !== null;
  const close = (): void => go({ preview: null, request: address.request && (selected?.id ?? null) });
  useShortcuts({ r: () => replay(), Escape: close });
  return (
    <Tabs.Root asChild value={tab} onValueChange={(value) => go({ tab: value === defaultTab(screen) ? null : value })}>
      <section className="pane request" aria-label="Request">
        <div className="pane-head">
          <h2 className="pane-title request-title">{exact && "Saved "}Request</h2>
          <span className="grow" />
          <TabList
            label="Views of the request"
            tabs={{ ...always, ...(!exact && { bytes: "Bytes" }), ...(overHttp && { http }) }}
          />
        </div>
        {address.request !== null &&
          ![...rounds, ...replays, ...sideCalls].some(({ id }) => id === address.request) && (
            <p className="connection" role="alert">
              This conversation has no request {excerpt(address.request, 60)}. Its latest round is shown instead.
            </p>
          )}
        <Tabs.Content className="columns" value={tab} tabIndex={-1}>
          {selected && <OriginalColumn summary={selected} paired={paired} />}
          {compared && <ReplayColumn summary={compared} onClose={close} />}
          {address.preview && <PreviewColumn onClose={close} />}
          {!selected && !paired && (
            <Empty title="No request yet">
              <p>Send a prompt. The exact request is saved before the model is called, and shows here.</p>
            </Empty>
          )}
        </Tabs.Content>
      </section>
    </Tabs.Root>
  );
}
