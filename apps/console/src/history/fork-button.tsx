import { useMutation } from "@tanstack/react-query";
import { GitBranch } from "lucide-react";
import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import { useScreen } from "../conversation/screen.ts";
import { usePlatform } from "../platform.ts";

export function ForkButton({ turn }: { turn: number }): ReactNode {
  const { source, isFile } = usePlatform();
  const { id } = useScreen().conversation;
  const navigate = useNavigate();
  const fork = useMutation({
    mutationFn: () => source.call("fork", { id, body: { turn } }),
    onSuccess: (made) => navigate(`/c/${made.id}`),
  });
  if (isFile) return null;
  return (
    <button
      type="button"
      className="fold fork"
      aria-label={`Fork after turn ${turn}`}
      title="Fork: go on differently from the end of this turn"
      disabled={fork.isPending}
      onClick={() => fork.mutate()}
    >
      <GitBranch />
    </button>
  );
}
