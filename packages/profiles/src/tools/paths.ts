export function isAbsolutePath(path: string): boolean {
  return /^([/~]|[A-Za-z]:[\\/])/.test(path);
}

/** The path as seen from a folder, without `.` and `..`. It stays relative if the folder is relative or empty. */
export function resolvePath(folder: string, path: string): string {
  const joined = isAbsolutePath(path) || folder === "" ? path : `${folder}/${path}`;
  const isWindows = /^[A-Za-z]:[\\/]/.test(joined);
  const names: string[] = [];
  for (const name of joined.split(isWindows ? /[\\/]/ : "/")) {
    if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
    else if (name !== "." && name !== "") names.push(name);
  }
  return (joined.startsWith("/") ? "/" : "") + names.join("/");
}
