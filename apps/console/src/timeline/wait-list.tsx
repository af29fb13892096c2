import type { Wait } from "@context-lab/api";
import { useMutation } from "@tanstack/react-query";
import { Square } from "lucide-react";
import type { ReactNode } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useWaits, waitWords } from "../data/waits.ts";
import { usePlatform } from "../platform.ts";
import { Button, LinkButton } from "../ui/controls.tsx";
import { capitalised } from "../ui/words.ts";
import "./wait-list.css";

function WaitRow({ wait, request }: { wait: Wait; request: string }): ReactNode {
  const { source } = usePlatform();
  const { showRequest } = useScreen();
  const stop = useMutation({ mutationFn: () => source.call("cancelRequest", { id: request }) });
  return (
    <div className="line">
      <p className="grow" role="status">
        <b>{capitalised(wait.purpose)}:</b> {waitWords(wait)}
      </p>
      <LinkButton onClick={() => showRequest(request)}>Show</LinkButton>
      <Button aria-label={`Stop the ${wait.purpose}`} onClick={() => stop.mutate()}>
        <Square /> Stop
      </Button>
    </div>
  );
}

/**
 * The replays and summaries that wait on a model. The server lists them, so they are here after a reload too, whoever
 * started them. A turn's own calls are stopped in the composer.
 */
export function WaitList(): ReactNode {
  const waits = useWaits(useScreen().conversation.id).filter(({ purpose }) => purpose !== "round");
  if (waits.length === 0) return null;
  return (
    <section className="popup wait-list" aria-label="Waiting">
      {waits.map((wait) => wait.request && <WaitRow key={wait.request} wait={wait} request={wait.request} />)}
    </section>
  );
}
