import type { ReactNode } from "react";
import { Link } from "react-router";
import { useScreen } from "../conversation/screen.ts";
import { useConversations } from "../data/queries.ts";

/** The conversation that this one came from, and those that came from it. */
export function Relatives(): ReactNode {
  const { id, parent } = useScreen().conversation;
  const { data: all = [] } = useConversations();
  const above = all.find((each) => each.id === parent?.id);
  const below = all.filter((each) => each.parent?.id === id).reverse();
  if (!above && below.length === 0) return null;
  return (
    <div className="relatives">
      {above && parent && (
        <p className="clip">
          {parent.kind === "fork" ? "Forked from" : "Sub-agent of"}{" "}
          <Link to={`/c/${above.id}?event=${parent.seq}`}>{above.title}</Link>
        </p>
      )}
      {below.map((child) => (
        <p key={child.id} className="clip">
          {child.parent?.kind === "fork" ? "Forked" : "Sub-agent"} at #{child.parent?.seq}:{" "}
          <Link to={`/c/${child.id}`}>{child.title}</Link>
        </p>
      ))}
    </div>
  );
}
