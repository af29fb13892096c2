import { run } from "./shell.mjs";

/**
 * @param {string[]} names
 * @returns {boolean} whether it succeeded
 */
export function installDebianPackages(names) {
  const sudo = process.getuid?.() === 0 ? [] : ["sudo"];
  /** @type {(...args: string[]) => boolean} */
  const apt = (...args) => {
    const [command = "", ...rest] = [...sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", ...args];
    return run(command, rest);
  };
  return apt("update") && apt("install", "-y", "--no-install-recommends", ...names);
}
