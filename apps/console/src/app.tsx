import { isWholeId } from "@context-lab/analysis";
import { useQuery } from "@tanstack/react-query";
import type { ComponentType, ReactNode } from "react";
import { Suspense } from "react";
import { Link, Route, Routes, useParams } from "react-router";
import { ConversationPage } from "./conversation/conversation-page.tsx";
import type { Platform } from "./platform.ts";
import { ConnectionBanner } from "./shell/connection-banner.tsx";
import { FileDrop } from "./shell/file-drop.tsx";
import { Notices } from "./shell/notices.tsx";
import { Providers } from "./shell/providers.tsx";
import { ShortId } from "./shell/short-id.tsx";
import { TopBar } from "./shell/top-bar.tsx";
import { lazyPart } from "./ui/lazy-part.tsx";
import { Empty, Loaded, Loading } from "./ui/states.tsx";

const loadHome = async (): Promise<ComponentType> => (await import("./home/pages.tsx")).HomePage;
const LabsPage = lazyPart(async () => (await import("./home/pages.tsx")).LabsPage);
const AgentsPage = lazyPart(async () => (await import("./agents/agents-page.tsx")).AgentsPage);
const ComparePage = lazyPart(async () => (await import("./compare/compare-page.tsx")).ComparePage);
const ExperimentsPage = lazyPart(async () => (await import("./experiments/experiments-page.tsx")).ExperimentsPage);

/** React holds back a part that has suspended for 300 ms, which is more than the list takes to load. So this never suspends. */
function HomeRoute(): ReactNode {
  const home = useQuery({ queryKey: ["home page"], queryFn: loadHome, gcTime: Number.POSITIVE_INFINITY });
  return (
    <Loaded query={home} what="The list">
      {(HomePage) => <HomePage />}
    </Loaded>
  );
}

function ConversationRoute(): ReactNode {
  const { id = "" } = useParams();
  const page = <ConversationPage key={id} id={id} />;
  return isWholeId(id) ? page : <ShortId id={id}>{page}</ShortId>;
}

function NoPage(): ReactNode {
  return (
    <Empty title="There is no page at this address">
      <Link to="/">Go to your conversations</Link>
    </Empty>
  );
}

export function App({ platform }: { platform: Platform }): ReactNode {
  return (
    <Providers platform={platform}>
      <TopBar />
      <main>
        <ConnectionBanner />
        <Suspense fallback={<Loading />}>
          <Routes>
            <Route index element={<HomeRoute />} />
            <Route path="labs" element={<LabsPage />} />
            <Route path="agents/:name?" element={<AgentsPage />} />
            <Route path="experiments/:id?" element={<ExperimentsPage />} />
            <Route path="compare" element={<ComparePage />} />
            <Route path="c/:id" element={<ConversationRoute />} />
            <Route path="*" element={<NoPage />} />
          </Routes>
        </Suspense>
        <FileDrop />
        <Notices />
      </main>
    </Providers>
  );
}
