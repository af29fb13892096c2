import { Copy } from "lucide-react";
import type { ReactNode } from "react";
import { notify } from "../shell/notices.tsx";
import { copyText } from "../ui/clipboard.ts";

export function ShellLine({ text, label }: { text: string; label: string }): ReactNode {
  const copy = (): Promise<void> =>
    copyText(text).then(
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
