/** The openings by which a model tells the runtime's own text from a user's, a file's or a tool's. */
export const MARKERS = {
  sources: "[SOURCES POOL]",
  live: "[LIVE VIEW]",
  system: "[SYSTEM MESSAGE]",
  repair: "[REPAIR]",
  summary: "[SUMMARY OF EARLIER TURNS]",
} as const;

const OPENING = String.raw`\[(?:SOURCES POOL|LIVE VIEW|SYSTEM MESSAGE|SUMMARY OF EARLIER TURNS|REPAIR\]|(?:STEER|FOLLOW-UP|EVENT)(?![^\s\]])|(?:RESULT|ERROR) conv:)`;
const AT_START = new RegExp(`^${OPENING}`);
const AT_ANY_LINE = new RegExp(`^(?=${OPENING})`, "gm");

export function hasMarker(text: string): boolean {
  return AT_START.test(text);
}

/** Puts a backslash before each line that starts like a marker. */
export function escapeMarkers(text: string): string {
  return text.replace(AT_ANY_LINE, "\\");
}

/** Heads a result with its ref. It also says whether the call failed, for which OpenAI Chat has no field. */
export function labelResult(ref: string, ok: boolean, text: string): string {
  return `[${ok ? "RESULT" : "ERROR"} ${ref}]\n${text}`;
}

export function unlabelResult(labelled: string): { failed: boolean; text: string } {
  const head = /^\[(RESULT|ERROR) conv:\S+\]\n/.exec(labelled);
  return { failed: head?.[1] === "ERROR", text: labelled.slice(head?.[0].length ?? 0) };
}

/** Text that agent harnesses add under the user's role. */
const INJECTED = /^<(system-reminder|environment_context|environment_details|user_instructions|turn_aborted)>/;

/** Only when nothing stands outside the tags. A harness also puts its reminders in front of what a person typed. */
export function isInjectedText(text: string): boolean {
  let rest = text.trim();
  if (rest.startsWith("# AGENTS.md instructions")) return true;
  for (let tag = INJECTED.exec(rest); tag; tag = INJECTED.exec(rest)) {
    const end = rest.indexOf(`</${tag[1]}>`);
    if (end < 0) return false;
    rest = rest.slice(end + tag[0].length + 1).trimStart();
    if (rest === "") return true;
  }
  return false;
}
