import { Copy } from "lucide-react";
import type { ReactNode } from "react";
import { notify } from "../shell/notices.tsx";
import { copyText } from "../ui/clipboard.ts";
import { IconButton } from "../ui/controls.tsx";
import "./shell-line.css";

export function ShellLine({ text, label }: { text: string; label: string }): ReactNode {
  const copy = (): Promise<void> =>
    copyText(text).then(
      () => notify({ tone: "info", title: "Copied." }),
      () => notify({ tone: "error", title: "The browser refused the clipboard. Select the line and copy it." }),
    );
  return (
    <div className="line shell-line">
      <code className="grow">{text}</code>
      <IconButton icon={Copy} className="quiet" label={`Copy ${label}`} onClick={copy} />
    </div>
  );
}
