/** A name without the folder in which the agent worked. */
export function withinProject(name: string, project: string | undefined): string {
  if (!project) return name;
  const folders = [`${project}/`, `${project}\\`];
  return folders.reduce((short, folder) => ` ${short}`.replaceAll(` ${folder}`, " ").slice(1), name);
}

/** The end of a path says the most, so a name that does not fit is clipped before it. */
export function splitAtFileName(name: string): [string, string] {
  const at = Math.max(name.lastIndexOf("/"), name.lastIndexOf("\\"));
  return at > 0 && !name.includes(" ", at) ? [name.slice(0, at), name.slice(at)] : [name, ""];
}
