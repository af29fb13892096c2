import { type LabInfo, tourStart } from "@context-lab/api";
import { plural } from "@context-lab/core";
import { useMutation } from "@tanstack/react-query";
import { Footprints, Play } from "lucide-react";
import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import { labAddress } from "../conversation/address.ts";
import { useList } from "../data/use-route.ts";
import { usePlatform } from "../platform.ts";
import { Button } from "../ui/controls.tsx";
import { Loaded } from "../ui/states.tsx";

/** The one to begin with. */
const FIRST_LAB = "codeword";
const firstLabFirst = (a: LabInfo, b: LabInfo): number => Number(b.name === FIRST_LAB) - Number(a.name === FIRST_LAB);

export function LabList({ onlyFirst = false }: { onlyFirst?: boolean }): ReactNode {
  const { source } = usePlatform();
  const navigate = useNavigate();
  const run = useMutation({
    mutationFn: ({ name }: { name: string; asTour: boolean }) => source.call("runLab", { id: name }),
    onSuccess: ({ opens }, { asTour }) => navigate(asTour ? tourStart(opens.conversation, "lab") : labAddress(opens)),
  });
  const running = run.isPending ? run.variables : undefined;
  return (
    <Loaded query={useList("listLabs")} what="The labs">
      {(labs) => (
        <ul className="card">
          {labs
            .toSorted(firstLabFirst)
            .slice(0, onlyFirst ? 1 : undefined)
            .map(({ name, title, summary, steps }) => (
              <li key={name} className="line card-row">
                <div className="grow">
                  <b>{title}</b> <span className="muted">{plural(steps, "step")}</span>
                  <p className="muted">{summary}</p>
                </div>
                <Button
                  aria-label={`Tour the lab ${name}`}
                  disabled={run.isPending}
                  onClick={() => run.mutate({ name, asTour: true })}
                >
                  <Footprints /> {running?.name === name && running.asTour ? "Running…" : "Tour"}
                </Button>
                <Button
                  className="primary"
                  aria-label={`Run the lab ${name}`}
                  disabled={run.isPending}
                  onClick={() => run.mutate({ name, asTour: false })}
                >
                  <Play /> {running?.name === name && !running.asTour ? "Running…" : "Run"}
                </Button>
              </li>
            ))}
        </ul>
      )}
    </Loaded>
  );
}
