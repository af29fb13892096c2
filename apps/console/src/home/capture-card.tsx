import { Copy } from "lucide-react";
import type { ReactNode } from "react";
import { notify } from "../shell/notices.tsx";

function Line({ text, label }: { text: string; label: string }): ReactNode {
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(text).then(
      () => notify({ tone: "info", title: "Copied." }),
      () => notify({ tone: "error", title: "The browser refused the clipboard. Select the line and copy it." }),
    );
  return (
    <div className="line shell-line">
      <code className="grow">{text}</code>
      <button type="button" className="button icon quiet" aria-label={`Copy ${label}`} onClick={copy}>
        <Copy />
      </button>
    </div>
  );
}

export function CaptureCard(): ReactNode {
  const proxy = `${location.origin}/proxy`;
  return (
    <div className="card capture-card">
      <b>Record it as it runs</b>
      <p className="muted">Each call is saved and passed on unchanged. Its key is never stored.</p>
      <Line label="the command" text="context-lab capture -- python agent.py" />
      <p className="muted">
        Or set its base URL yourself. With <code>fixture</code> in place of the provider's name, it runs offline.
      </p>
      <Line label="the address for Anthropic" text={`ANTHROPIC_BASE_URL=${proxy}/anthropic`} />
      <Line label="the address for OpenAI" text={`OPENAI_BASE_URL=${proxy}/openai/v1`} />
    </div>
  );
}
