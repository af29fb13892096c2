import { type Family, projectName } from "@context-lab/analysis";
import { LIMITS } from "@context-lab/core";
import { Search } from "lucide-react";
import { type ReactNode, useMemo, useRef } from "react";
import { useShortcuts } from "../ui/shortcuts.ts";
import { CONCERN_FILTERS, type GoInList, type ListAddress, PERIODS } from "./list-address.ts";

interface FilterProps {
  label: string;
  /** The words for no choice. */
  none: string;
  value: string;
  options: [value: string, words: string][];
  onChange(value: string): void;
}

function Filter({ label, none, value, options, onChange }: FilterProps): ReactNode {
  // A link may name an agent or a project that this store does not have.
  const isListed = value === "" || options.some(([each]) => each === value);
  return (
    <select
      className="button list-filter"
      aria-label={label}
      data-active={value !== ""}
      value={value}
      onChange={({ target }) => onChange(target.value)}
    >
      <option value="">{none}</option>
      {[...options, ...(isListed ? [] : [[value, value]])].map(([each, words]) => (
        <option key={each} value={each}>
          {words}
        </option>
      ))}
    </select>
  );
}

function distinct(values: readonly (string | undefined)[]): string[] {
  return [...new Set(values)].flatMap((value) => (value ? [value] : []));
}

/** A project goes by the name of its folder, unless another has that name too. */
function projectOptions(families: readonly Family[]): [string, string][] {
  const projects = distinct(families.map(({ conversation }) => conversation.project));
  const names = projects.map(projectName);
  return projects
    .map((project): [string, string] => {
      const name = projectName(project);
      return [project, names.indexOf(name) === names.lastIndexOf(name) ? name : `${name} (${project})`];
    })
    .sort(([, a], [, b]) => a.localeCompare(b));
}

interface FiltersProps {
  families: readonly Family[];
  address: ListAddress;
  go: GoInList;
}

export function ListFilters({ families, address, go }: FiltersProps): ReactNode {
  const field = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => field.current?.select() });
  const agents = useMemo(() => distinct(families.map(({ conversation }) => conversation.agent)).sort(), [families]);
  const projects = useMemo(() => projectOptions(families), [families]);
  const bound = (key: "agent" | "project" | "days" | "has"): Pick<FilterProps, "value" | "onChange"> => ({
    value: address[key],
    onChange: (value) => go({ [key]: value }),
  });
  return (
    <>
      <label className="line list-search">
        <Search />
        <input
          ref={field}
          className="field grow"
          type="search"
          aria-label="Search all conversations"
          placeholder="Search all that was said, called or returned"
          maxLength={LIMITS.soughtChars}
          spellCheck={false}
          value={address.q}
          // Back undoes a whole search, and not each of its letters.
          onChange={({ target }) => go({ q: target.value }, address.q && target.value ? "replace" : "push")}
          onKeyDown={(event) => {
            if (event.key !== "ArrowDown" && event.key !== "Enter") return;
            event.preventDefault();
            document.querySelector<HTMLElement>(".list-table .row-title a")?.focus();
          }}
        />
      </label>
      <Filter label="Agent" none="Any agent" options={agents.map((agent) => [agent, agent])} {...bound("agent")} />
      <Filter label="Project" none="Any project" options={projects} {...bound("project")} />
      <Filter label="Active" none="Any time" options={Object.entries(PERIODS)} {...bound("days")} />
      <Filter
        label="Findings"
        none="With or without findings"
        options={Object.entries(CONCERN_FILTERS)}
        {...bound("has")}
      />
    </>
  );
}
