import type { ReactNode } from "react";
import { Link, Navigate, useLocation } from "react-router";
import { useReply } from "../data/use-route.ts";
import { Empty, Loading } from "../ui/states.tsx";

/** Leads from `latest`, or the start of an id, to the whole id. An imported id of another form is shown as it is. */
export function ShortId({ id, children }: { id: string; children: ReactNode }): ReactNode {
  const { search } = useLocation();
  const { data, error } = useReply("getConversation", { id }, { gcTime: 0 });
  if (data) return data.id === id ? children : <Navigate replace to={{ pathname: `/c/${data.id}`, search }} />;
  if (!error) return <Loading />;
  return (
    <Empty title="This address names no one conversation">
      <p>{error.message}</p>
      <Link to="/">Go to your conversations</Link>
    </Empty>
  );
}
