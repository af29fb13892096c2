import { useMutation } from "@tanstack/react-query";
import { Ellipsis, Pencil, Terminal } from "lucide-react";
import { DropdownMenu as Menu } from "radix-ui";
import { type ReactNode, useState } from "react";
import type { ShownRequest } from "../data/requests.ts";
import { usePlatform } from "../platform.ts";
import { notify } from "../shell/notices.tsx";
import { copyText } from "../ui/clipboard.ts";
import { EditDialog } from "./edit-dialog.tsx";

/** With `request`, which must be the selected one, it can be edited too. */
export function RequestMenu({ id, request }: { id: string; request?: ShownRequest }): ReactNode {
  const { source, isFile } = usePlatform();
  const [editing, setEditing] = useState(false);
  const copy = useMutation({
    mutationFn: async () => copyText((await source.call("getCurl", { id })).command),
    onSuccess: () => notify({ tone: "info", title: "Copied. The command holds no key: it reads one from your shell." }),
  });
  if (isFile && !request) return null;
  return (
    <>
      <Menu.Root modal={false}>
        <Menu.Trigger className="button icon" aria-label="More actions">
          <Ellipsis />
        </Menu.Trigger>
        <Menu.Content className="popup menu" align="end" sideOffset={4}>
          {request && (
            <Menu.Item className="menu-item" onSelect={() => setEditing(true)}>
              <Pencil /> Edit and replay…
            </Menu.Item>
          )}
          {!isFile && (
            <Menu.Item className="menu-item" onSelect={() => copy.mutate()}>
              <Terminal /> Copy as curl
            </Menu.Item>
          )}
        </Menu.Content>
      </Menu.Root>
      {editing && request && <EditDialog request={request} onClose={() => setEditing(false)} />}
    </>
  );
}
