import type { ReactNode } from "react";
import { Link } from "react-router";
import { useScreen } from "../conversation/screen.ts";
import { useConversations } from "../data/queries.ts";

/** Stands where the composer would: a captured conversation holds only what its agent did. */
export function CaptureFoot(): ReactNode {
  const { id, parent } = useScreen().conversation;
  const { data: all = [] } = useConversations();
  const above = all.find((each) => each.id === parent?.id);
  const below = all.filter((each) => each.parent?.id === id).reverse();
  return (
    <div className="composer capture-foot">
      <p className="muted">
        Stitched from your agent's calls. Tick turns and replay to see what it would have answered.
      </p>
      {above && (
        <p className="clip">
          Sub-agent of <Link to={`/c/${above.id}?event=${parent?.seq}`}>{above.title}</Link>
        </p>
      )}
      {below.map((child) => (
        <p key={child.id} className="clip">
          #{child.parent?.seq} started <Link to={`/c/${child.id}`}>{child.title}</Link>
        </p>
      ))}
    </div>
  );
}
