import { type ReactNode, useState } from "react";
import { Link, NavLink, useMatch } from "react-router";
import { Chip } from "../ui/chip.tsx";
import { useShortcuts } from "../ui/shortcuts.ts";
import { ConversationMenu } from "./conversation-menu.tsx";
import { HelpDialog } from "./help-dialog.tsx";

export function TopBar(): ReactNode {
  const id = useMatch("/c/:id")?.params.id;
  const [helping, setHelping] = useState(false);
  useShortcuts({ "?": () => setHelping(true) });
  return (
    <header className="top-bar">
      <h1>
        <Link to="/">Context Lab</Link>
      </h1>
      <nav aria-label="Pages">
        <NavLink to="/">Conversations</NavLink>
        <NavLink to="/labs">Labs</NavLink>
        <NavLink to="/agents">Agents</NavLink>
      </nav>
      {id && <ConversationMenu id={id} />}
      <Chip title="A fixed rule over the request's bytes. It shows what a request held, not how well a real model remembers.">
        fixture model · offline
      </Chip>
      <span className="grow" />
      <button type="button" className="button icon" aria-label="Help" onClick={() => setHelping(true)}>
        ?
      </button>
      {helping && <HelpDialog onClose={() => setHelping(false)} />}
    </header>
  );
}
