type Cell = string | number | boolean | null | undefined;

/** A spreadsheet would run text that starts like a formula, so such text gets a quote before it. */
function cellText(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = /^(\s*[=+\-@]|[\t\r])/.test(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** The keys of the first record are the heading. */
export function toCsv(records: readonly Record<string, Cell>[]): string {
  const names = Object.keys(records[0] ?? {});
  return [names, ...records.map((record) => names.map((name) => record[name]))]
    .map((cells) => `${cells.map(cellText).join(",")}\r\n`)
    .join("");
}
