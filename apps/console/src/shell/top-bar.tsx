import { type ReactNode, useState } from "react";
import { Link, NavLink, useMatch } from "react-router";
import { useShortcuts } from "../ui/shortcuts.ts";
import { ConversationMenu } from "./conversation-menu.tsx";
import { HelpDialog } from "./help-dialog.tsx";
import { ModelMenu } from "./model-menu.tsx";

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
        <NavLink to="/experiments">Experiments</NavLink>
        <NavLink to="/agents">Agents</NavLink>
      </nav>
      {id && <ConversationMenu id={id} />}
      <ModelMenu />
      <span className="grow" />
      <button type="button" className="button icon" aria-label="Help" onClick={() => setHelping(true)}>
        ?
      </button>
      {helping && <HelpDialog onClose={() => setHelping(false)} />}
    </header>
  );
}
