import type { ReactNode } from "react";
import { Link, NavLink, useMatch } from "react-router";
import { ConversationMenu } from "./conversation-menu.tsx";
import { HelpButton } from "./help-button.tsx";
import { ModelMenu } from "./model-menu.tsx";
import { StartButtons } from "./start-buttons.tsx";

export function TopBar(): ReactNode {
  const id = useMatch("/c/:id")?.params.id;
  const isFirstPage = useMatch("/") !== null;
  // An experiment calls the model that its spec names, and says so beside Run.
  const isExperiment = useMatch("/experiments/*") !== null;

  return (
    <header className="line top-bar">
      <h1>
        <Link to="/">Context Lab</Link>
      </h1>
      <nav aria-label="Pages">
        <NavLink to="/">Conversations</NavLink>
        <NavLink to="/labs">Labs</NavLink>
        <NavLink to="/experiments">Experiments</NavLink>
        <NavLink to="/agents">Agents</NavLink>
      </nav>
      {id ? <ConversationMenu id={id} /> : <span className="grow" />}
      {isFirstPage ? <StartButtons /> : !isExperiment && <ModelMenu />}
      <HelpButton />
    </header>
  );
}
