import type { AgentFile } from "@context-lab/core";
import { useMutation, useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { NavLink, useNavigate, useParams, useSearchParams } from "react-router";
import { AGENTS_KEY, useAgent, useAgents } from "../data/workspace.ts";
import { usePlatform } from "../platform.ts";
import { notify } from "../shell/notices.tsx";
import { Chip } from "../ui/chip.tsx";
import { Loaded } from "../ui/states.tsx";
import "./agents.css";

/** Edits that are not saved yet, by agent and version. They outlast a visit to another page. */
const unsaved = new Map<string, string>();

function AgentEditor({ agent, latest }: { agent: AgentFile; latest: boolean }): ReactNode {
  const { source, CodeView } = usePlatform();
  const client = useQueryClient();
  const navigate = useNavigate();
  const [name, setName] = useState(agent.name);
  const key = `${agent.name} ${agent.version}`;
  const [start] = useState(unsaved.get(key) ?? agent.yaml);
  const [yaml, setYaml] = useState(start);
  const edit = (text: string): void => {
    unsaved.set(key, text);
    setYaml(text);
  };
  const { data: agents } = useAgents();
  const taken = name !== agent.name && agents?.some((other) => other.name === name);
  const save = useMutation({
    mutationFn: () => source.call("saveAgent", { id: name, body: { yaml } }),
    async onSuccess(saved) {
      unsaved.delete(key);
      await client.invalidateQueries({ queryKey: AGENTS_KEY });
      await navigate(`/agents/${saved.name}`);
      notify({
        tone: "info",
        title: `Saved ${saved.name} ${saved.version.slice(0, 7)}. Its next turn uses this version.`,
      });
    },
  });
  const edited = name !== agent.name || yaml !== agent.yaml;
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
        <button
          type="button"
          className="button primary"
          disabled={name === "" || taken || (latest && !edited) || save.isPending}
          onClick={() => save.mutate()}
        >
          Save
        </button>
      </div>
      <CodeView text={start} language="yaml" label="Agent file" onChange={edit} />
    </section>
  );
}

export function AgentsPage(): ReactNode {
  const { name = "default" } = useParams();
  const [search] = useSearchParams();
  const { data: agents = [] } = useAgents();
  const latest = agents.find((agent) => agent.name === name)?.version;
  return (
    <div className="agents">
      <nav aria-label="Agents">
        <h2 className="pane-title">Agents</h2>
        {agents.map((agent) => (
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
      <Loaded query={useAgent(name, search.get("version") ?? undefined)} what="The agent">
        {(agent) => (
          <AgentEditor
            key={`${agent.name} ${agent.version}`}
            agent={agent}
            latest={latest === undefined || agent.version === latest}
          />
        )}
      </Loaded>
    </div>
  );
}
