import type { PageData } from "@context-lab/api";
import { plural } from "@context-lab/core";
import type { ReactNode } from "react";
import { Navigate, Route, Routes, useParams } from "react-router";
import { labAddress } from "../conversation/address.ts";
import { ConversationPage } from "../conversation/conversation-page.tsx";
import { ConnectionBanner } from "../shell/connection-banner.tsx";
import { HelpButton } from "../shell/help-button.tsx";
import { Notices } from "../shell/notices.tsx";
import { Chip } from "../ui/chip.tsx";
import "./page.css";

function Shown({ pageData: { archive, trace } }: { pageData: PageData }): ReactNode {
  const { id } = useParams();
  const shown = archive.conversations.find(({ conversation }) => conversation.id === id);
  if (!shown)
    return (
      <Navigate
        replace
        to={labAddress({ conversation: archive.conversations[0]?.conversation.id ?? "", request: null, trace })}
      />
    );
  const { conversation, requests } = shown;
  const redacted = requests.filter(({ summary }) => summary.redacted).length;
  return (
    <>
      <header className="line top-bar">
        <h1>Context Lab</h1>
        <span className="clip page-title">{conversation.title}</span>
        <Chip>exported file</Chip>
        {redacted > 0 && <Chip tone="warn">{`${plural(redacted, "request")} redacted`}</Chip>}
        <span className="grow" />
        <span className="muted clip page-note">Replays go to the fixture model, in this page</span>
        <HelpButton />
      </header>
      <main>
        <ConnectionBanner />
        <ConversationPage key={conversation.id} id={conversation.id} />
        <Notices />
      </main>
    </>
  );
}

export function PageApp({ pageData }: { pageData: PageData }): ReactNode {
  return (
    <Routes>
      <Route path="c/:id" element={<Shown pageData={pageData} />} />
      <Route path="*" element={<Shown pageData={pageData} />} />
    </Routes>
  );
}
