import { byteSize, decodeText, imageTypeOf, isBinary, toBase64 } from "@context-lab/core";
import { type ReactNode, useMemo } from "react";
import { useScreen } from "../conversation/screen.ts";
import { useReply } from "../data/use-route.ts";
import { usePlatform } from "../platform.ts";
import { Button } from "../ui/controls.tsx";
import { Modal } from "../ui/modal.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { download } from "./transfer.ts";
import "./files.css";

const LANGUAGES = new Map(
  Object.entries({
    md: "markdown",
    json: "json",
    yaml: "yaml",
    yml: "yaml",
    js: "javascript",
    mjs: "javascript",
    css: "css",
    html: "html",
  }),
);

export interface OpenFile {
  path: string;
  oid: string;
  /** Which form of the file this is. */
  caption: string;
  ref?: string | undefined;
}

function Content({ path, bytes }: { path: string; bytes: Uint8Array }): ReactNode {
  const { CodeView } = usePlatform();
  const image = imageTypeOf(bytes);
  const shown = useMemo(
    () => (image ? `data:${image};base64,${toBase64(bytes)}` : isBinary(bytes) ? null : decodeText(bytes)),
    [bytes, image],
  );
  if (shown === null)
    return (
      <Empty title={`A binary file of ${byteSize(bytes.length)}`}>Download it to open it in another program.</Empty>
    );
  if (image) return <img src={shown} alt={path} />;
  return (
    <CodeView
      text={shown}
      label="File content"
      language={LANGUAGES.get(path.split(".").at(-1)?.toLowerCase() ?? "") ?? "plaintext"}
    />
  );
}

export function FileDialog({
  file: { path, oid, caption, ref },
  onClose,
}: {
  file: OpenFile;
  onClose(): void;
}): ReactNode {
  const content = useReply("getContent", { id: useScreen().conversation.id, query: { oid } });
  const bytes = content.data;
  return (
    <Modal title={path} onClose={onClose} wide>
      <div className="line">
        <span className="muted clip grow">{caption}</span>
        {ref && <code className="ref">{ref}</code>}
        <Button disabled={!bytes} onClick={() => bytes && download(bytes, path.split("/").at(-1) ?? path)}>
          Download
        </Button>
        <Button onClick={onClose}>Close</Button>
      </div>
      <div className="framed pane-fill file-content">
        <Loaded query={content} what="The file">
          {(loaded) => <Content path={path} bytes={loaded} />}
        </Loaded>
      </div>
    </Modal>
  );
}
