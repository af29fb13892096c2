import type { AgentFile } from "@context-lab/api";
import { useMutation, useQueryClient } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { NavLink, useNavigate, useParams, useSearchParams } from "react-router";
import { z } from "zod";
import { useKeptText } from "../code/kept-text.ts";
import { useReply } from "../data/use-route.ts";
import { AGENTS_KEY, useAgents } from "../data/workspace.ts";
import { usePlatform } from "../platform.ts";
import { notify } from "../shell/notices.tsx";
import { Chip } from "../ui/chip.tsx";
import { Button } from "../ui/controls.tsx";
import { DiscardButton } from "../ui/discard-button.tsx";
import { useKept } from "../ui/kept.ts";
import { Loaded } from "../ui/states.tsx";
import { DeleteAgent } from "./delete-agent.tsx";
import "./agents.css";

/** An edit of the latest version belongs to the agent, so that it is still there when something else saves a newer one. */
function editName({ name, version }: AgentFile, latest: boolean): string {
  return latest ? `agent ${name}` : `agent ${name} at ${version}`;
}

const Name = z.string();

function AgentEditor({ agent, latest }: { agent: AgentFile; latest: boolean }): ReactNode {
  const { source, CodeView } = usePlatform();
  const client = useQueryClient();
  const navigate = useNavigate();
  const edit = useKeptText(editName(agent, latest), agent.yaml);
  const [name = agent.name, setName] = useKept(`name of ${editName(agent, latest)}`, Name);
  const discard = (): void => {
    edit.discard();
    setName(undefined);
  };
  const { data: agents } = useAgents();
  const taken = name !== agent.name && agents?.some((other) => other.name === name);
  const save = useMutation({
    async mutationFn() {
      const saved = await source.call("saveAgent", { id: name, body: { yaml: edit.text } });
      edit.settle();
      setName(undefined);
      await client.invalidateQueries({ queryKey: AGENTS_KEY });
      await navigate(`/agents/${saved.name}`);
      notify({
        tone: "info",
        title: `Saved ${saved.name} ${saved.version.slice(0, 7)}. Its next turn uses this version.`,
      });
    },
  });
  const edited = name !== agent.name || edit.isEdited;
  return (
    <section className="pane grow" aria-label="Agent file">
      <div className="pane-head">
        <input
          className="field"
          aria-label="Agent name"
          title="Change the name to save a copy"
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
        <code className="muted">version {agent.version.slice(0, 7)}</code>
        {!latest && <Chip tone="warn">an earlier version</Chip>}
        {taken && <Chip tone="bad">another agent has this name</Chip>}
        {edited && <Chip>not saved</Chip>}
        <span className="grow" />
        {edited && <DiscardButton onDiscard={discard} />}
        {latest && <DeleteAgent name={agent.name} onDeleted={discard} />}
        <Button
          className="primary"
          disabled={name === "" || taken || (latest && !edited) || save.isPending}
          onClick={() => save.mutate()}
        >
          Save
        </Button>
      </div>
      <CodeView key={edit.key} {...edit.view} language="yaml" label="Agent file" />
    </section>
  );
}

export function AgentsPage(): ReactNode {
  const { name = "default" } = useParams();
  const [search] = useSearchParams();
  const version = search.get("version") ?? undefined;
  const query = useReply("getAgent", { id: name, query: { version } }, { queryKey: [...AGENTS_KEY, name, version] });
  const { data: agents } = useAgents();
  const latest = agents?.find((agent) => agent.name === name)?.version;
  return (
    <div className="agents">
      <nav aria-label="Agents">
        <h2 className="pane-title">Agents</h2>
        {agents?.map((agent) => (
          <NavLink key={agent.name} className="entry" to={`/agents/${agent.name}`}>
            {agent.name}
          </NavLink>
        ))}
        <p className="muted">
          An agent gives each request its instructions, tools and skills. Save one under another name to make a copy.
        </p>
        <p className="muted">
          Pick a turn's agent under Options, beside Send. Every turn keeps the version that it used.
        </p>
      </nav>
      <Loaded query={query} what="The agent">
        {(agent) => {
          const isLatest = agents === undefined || agent.version === latest || !search.has("version");
          return <AgentEditor key={`${agent.name} ${agent.version} ${isLatest}`} agent={agent} latest={isLatest} />;
        }}
      </Loaded>
    </div>
  );
}
