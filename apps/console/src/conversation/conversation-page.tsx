import type { ReactNode } from "react";
import { Link } from "react-router";
import { useEarlyReads } from "../data/early-reads.ts";
import type { Overview } from "../data/overview.ts";
import { useConversations, useOverview } from "../data/queries.ts";
import { useReadAhead, useRequest } from "../data/requests.ts";
import { Drawer } from "../drawer/drawer.tsx";
import { HistoryPane } from "../history/history-pane.tsx";
import { PresentPane } from "../present/present-pane.tsx";
import { RequestPane } from "../request/request-pane.tsx";
import { RoundStrip } from "../strip/round-strip.tsx";
import { drawerTabOf } from "../tour/targets.ts";
import { TourBar } from "../tour/tour-bar.tsx";
import { useTour } from "../tour/use-tour.ts";
import { TraceBar } from "../trace/trace-bar.tsx";
import { Split } from "../ui/split.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { ScreenContext, useScreenState } from "./screen.ts";

function Panes({ overview }: { overview: Overview }): ReactNode {
  const screen = useScreenState(overview);
  useEarlyReads(overview, screen.selected);
  const tour = useTour(screen);
  const tourTab = tour ? drawerTabOf(tour.step.tourTargets) : undefined;
  // A tour's caption takes the drawer's room, unless the step is about the drawer.
  const drawer =
    tour && !tourTab ? null : { content: <Drawer shown={tourTab} />, size: tour ? "38%" : "21%", min: "34px" };
  useReadAhead(screen.rounds, screen.selected);
  const manifest = useRequest(screen.selected?.id).data?.manifest;
  // A second request needs the room, and a reconstructed one has no present to show.
  const present = manifest?.workspace && !screen.compared && !screen.address.preview ? manifest : null;
  const requestAndPresent = (
    <Split
      name="live view"
      orientation="horizontal"
      first={{ content: <RequestPane />, min: "380px" }}
      second={present && { content: <PresentPane manifest={present} />, size: "38%", min: "220px" }}
    />
  );
  const panes = (
    <Split
      name="history"
      orientation="horizontal"
      first={{ content: <HistoryPane />, size: "31%", min: "340px" }}
      second={screen.address.wide ? null : { content: requestAndPresent, min: "540px" }}
    />
  );
  return (
    <ScreenContext value={screen}>
      <title>{`${screen.conversation.title} · Context Lab`}</title>
      {/* First, so that its keys come before those of the panes. */}
      <TourBar tour={tour} />
      <RoundStrip />
      <TraceBar />
      <div className="pane-fill">
        <Split
          key={tour ? "tour" : "by hand"}
          name={tour ? "drawer of the tour" : "drawer"}
          orientation="vertical"
          first={{ content: panes, min: tour ? "200px" : "300px" }}
          second={drawer}
        />
      </div>
    </ScreenContext>
  );
}

export function ConversationPage({ id }: { id: string }): ReactNode {
  const overview = useOverview(id);
  const gone = useConversations().data?.every((conversation) => conversation.id !== id);
  if (overview.isError && gone) {
    return (
      <Empty title="This conversation is not in the store">
        <p>It was deleted, or the server is using another data folder.</p>
        <Link to="/">Go to your conversations</Link>
      </Empty>
    );
  }
  return (
    <Loaded query={overview} what="The conversation">
      {(data) => <Panes overview={data} />}
    </Loaded>
  );
}
