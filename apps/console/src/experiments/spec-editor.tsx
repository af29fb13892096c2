import { useMutation, useQueryClient } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";
import { EXPERIMENTS_KEY } from "../data/experiments.ts";
import { usePlatform } from "../platform.ts";

export function SpecEditor({ yaml }: { yaml: string }): ReactNode {
  const { source, CodeView } = usePlatform();
  const client = useQueryClient();
  const navigate = useNavigate();
  const [edited, setEdited] = useState(yaml);
  const [problem, setProblem] = useState<string>();
  const start = useMutation({
    mutationFn: () =>
      source.call("startExperiment", { body: { yaml: edited } }).then(
        async ({ id }) => {
          await client.invalidateQueries({ queryKey: EXPERIMENTS_KEY });
          await navigate(`/experiments/${id}`);
        },
        (error: Error) => setProblem(error.message),
      ),
  });
  return (
    <section className="pane spec-editor" aria-label="Spec">
      <div className="line">
        <p className="grow">
          An experiment asks the same questions under each selection, and measures <b>whether the evidence was sent</b>,
          what that took in tokens, and how much of it a cache could reuse.
        </p>
        <button type="button" className="button primary" disabled={start.isPending} onClick={() => start.mutate()}>
          <Play /> Run
        </button>
      </div>
      <p className={problem ? "problem" : "muted"} role="status">
        {start.isPending
          ? "Reading the data…"
          : (problem ??
            "Data sets are needle, locomo, longmemeval and conversation. A path is absolute, or from the folder in which the server runs.")}
      </p>
      <div className="pane-fill editor-frame">
        <CodeView text={yaml} language="yaml" label="Experiment spec" onChange={setEdited} />
      </div>
    </section>
  );
}
