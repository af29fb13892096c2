type Cell = string | number | boolean | null | undefined;

/** A spreadsheet would run text that starts like a formula, so such text gets a quote before it. */
function cellText(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  // Where a semicolon or a tab parts the columns, a spreadsheet overlooks our quotes, and a cell starts after each.
  const inner = cell.replace(/([;\t\r\n])(?=[ "]*[=+\-@])/g, "$1'");
  const text = /^(\s*[=+\-@]|[\t\r])/.test(inner) ? `'${inner}` : inner;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** The keys of the first record are the heading. */
export function toCsv(records: readonly Record<string, Cell>[]): string {
  const names = Object.keys(records[0] ?? {});
  return [names, ...records.map((record) => names.map((name) => record[name]))]
    .map((cells) => `${cells.map(cellText).join(",")}\r\n`)
    .join("");
}
