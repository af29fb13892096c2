/** Where a text stands in a request. `injected` is any text of the agent's own after its instructions. */
export type TextPlace =
  { in: "instructions" | "injected" | "prompt" } | { in: "result"; call: { name: string; arguments: string } };

export type SectionKind = "instructions" | "tools" | "rules" | "skills" | "injected";

/** How an agent marks one thing inside a longer text. */
export interface SectionRule {
  kind: SectionKind;
  in: readonly TextPlace["in"][];
  /** Its group `name` is the section's name, after any `name` below. A group `folder` goes before a file's name. */
  opening: RegExp;
  /** It belongs to the section, unless it is a lookahead. Without a match, the section runs to the end of the text. */
  closing?: RegExp;
  /** Without either name, the section is named by its first line. */
  name?: string;
  /** Matches once for each entry of a list. */
  entry?: RegExp;
  /** What may stand inside it. Nothing else is looked for there, since it may quote a person, a file or a tool. */
  inner?: readonly SectionRule[];
  /** An injected text is read as one section after another. This lets the section follow text that no rule knows. */
  followsAnyText?: boolean;
  /** In a result, it counts only where one of these tools was called. */
  tools?: readonly string[];
  /** A further check, for a result in which a file could hold the same marks. */
  isAddedTo?(call: { arguments: string }, section: { text: string; endsResult: boolean }): boolean;
}

export interface Section {
  kind: SectionKind;
  name: string;
  start: number;
  end: number;
  /** What it says, without the marks around it. */
  body: string;
  entries?: number;
}

function search(pattern: RegExp, text: string, from: number, flag: "g" | "y"): RegExpExecArray | null {
  const searcher = new RegExp(pattern.source, pattern.flags + flag);
  searcher.lastIndex = from;
  return searcher.exec(text);
}

function nameOf(rule: SectionRule, { groups = {} }: RegExpExecArray): string {
  const name = [rule.name, groups.name].filter(Boolean).join(" ");
  const { folder } = groups;
  return folder ? `${folder.replace(/[\\/]$/, "")}${folder.includes("\\") ? "\\" : "/"}${name}` : name;
}

function sectionsAt(rule: SectionRule, opening: RegExpExecArray, text: string): Section[] {
  const start = opening.index;
  const from = start + opening[0].length;
  const closing = rule.closing && search(rule.closing, text, from, "g");
  const end = closing ? closing.index + closing[0].length : text.length;
  const body = text.slice(from, closing?.index);
  const name = nameOf(rule, opening);
  const entries = rule.entry && body.match(new RegExp(rule.entry.source, `${rule.entry.flags}g`))?.length;
  const whole: Section = { kind: rule.kind, name, start, end, body: body.trim(), ...(entries && { entries }) };

  const sections: Section[] = [];
  let at = from;
  const keepRest = (to: number): void => {
    const rest = text.slice(at, to).trim();
    if (rest !== "") sections.push({ ...whole, start: at, end: to, body: rest });
  };
  for (const inner of findSections(body, rule.inner ?? [], null)) {
    keepRest(from + inner.start);
    sections.push({ ...inner, start: from + inner.start, end: from + inner.end });
    at = from + inner.end;
  }
  if (sections.length === 0) return [whole];
  keepRest(from + body.length);
  const last = sections.length - 1;
  return sections.map((each, index) => ({
    ...each,
    start: index === 0 ? start : each.start,
    end: index === last ? end : each.end,
  }));
}

/** The sections of a text, in order. Where two rules match at one place, the earlier rule wins. `place` is null inside a section. */
export function findSections(text: string, rules: readonly SectionRule[], place: TextPlace | null): Section[] {
  const isInARow = place?.in === "injected" || place?.in === "prompt";
  // A rule is searched for again only once its match has been passed, so that the work is linear in the text.
  const ahead = new Map<SectionRule, RegExpExecArray | null>();
  const nextOpening = (rule: SectionRule, from: number): RegExpExecArray | null => {
    if (isInARow && !rule.followsAnyText) return search(rule.opening, text, from, "y");
    const known = ahead.get(rule);
    const match = known === null || (known && known.index >= from) ? known : search(rule.opening, text, from, "g");
    ahead.set(rule, match);
    return match;
  };

  const found: Section[] = [];
  for (let at = 0; ; ) {
    const from = search(/\S/, text, at, "g")?.index;
    if (from === undefined) return found;
    let first: { rule: SectionRule; opening: RegExpExecArray } | undefined;
    for (const rule of rules) {
      const opening = nextOpening(rule, from);
      if (opening && (!first || opening.index < first.opening.index)) first = { rule, opening };
    }
    if (!first) return found;
    const sections = sectionsAt(first.rule, first.opening, text);
    at = Math.max(sections.at(-1)?.end ?? 0, from + 1);
    const added = { text: text.slice(first.opening.index, at), endsResult: !search(/\S/, text, at, "g") };
    if (place?.in !== "result" || first.rule.isAddedTo?.(place.call, added) !== false) found.push(...sections);
  }
}

/** A section between a pair of tags. */
export function tagged(tag: string): Pick<SectionRule, "opening" | "closing"> {
  return { opening: new RegExp(`^<${tag}>`, "m"), closing: new RegExp(`</${tag}>`) };
}
