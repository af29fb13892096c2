/** A text as it goes into a check. A match ignores white space, and a control character must not reach a terminal. */
export function expectable(text: string): string {
  const stretches = text
    .replace(/\s+/g, " ")
    .toWellFormed()
    .split(/[\p{Cc}\ufffe\uffff]/u);
  return stretches.reduce((longest, each) => (each.length > longest.length ? each : longest)).trim();
}

/** A text that begins with a dash would be read as an option, such as `--json`, unless it is joined to its own. */
export function checkWords(conversation: string, texts: readonly string[]): string[] {
  const options = texts.flatMap((text) => (text.startsWith("-") ? [`--expect=${text}`] : ["--expect", text]));
  return ["check", conversation, ...options];
}

/** A string of JSON is one of YAML too. */
export function checkYaml(texts: readonly string[]): string {
  return `expect:\n${texts.map((text) => `  - ${JSON.stringify(text)}\n`).join("")}`;
}
