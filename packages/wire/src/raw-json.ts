import { createScanner } from "jsonc-parser";

// Edits to JSON text that leave every other byte as it was. All of it must be valid JSON.

interface Span {
  start: number;
  end: number;
}

/** The places of the values directly inside an object or a list. An object's keys and values alternate. */
function childrenOf(json: string): Span[] {
  const scanner = createScanner(json, true);
  const spans: Span[] = [];
  let [depth, start] = [0, 0];
  do {
    scanner.scan();
    const char = json.charAt(scanner.getTokenOffset());
    if (char === "," || char === ":") continue;
    if (depth === 1) start = scanner.getTokenOffset();
    const closes = char === "]" || char === "}";
    if (char === "[" || char === "{") depth++;
    else if (closes) depth--;
    if (depth === 1 && start > 0) spans.push({ start, end: scanner.getPosition() });
  } while (depth > 0 && scanner.getPosition() < json.length);
  return spans;
}

/** A container with other children, in the white space that it had. */
function refill(json: string, children: readonly string[], spans: readonly Span[]): string {
  const [first, second] = spans;
  const close = json.trimEnd().length - 1;
  const separator = first && second ? json.slice(first.end, second.start) : ",";
  return json.slice(0, first?.start ?? close) + children.join(separator) + json.slice(spans.at(-1)?.end ?? close);
}

export function rawElements(list: string): string[] {
  return childrenOf(list).map(({ start, end }) => list.slice(start, end));
}

export function withElements(list: string, elements: readonly string[]): string {
  return refill(list, elements, childrenOf(list));
}

function membersOf(object: string): (Span & { name: string; value: number })[] {
  const spans = childrenOf(object);
  return spans.flatMap((key, index) => {
    const value = index % 2 === 0 && spans[index + 1];
    return value
      ? [{ name: JSON.parse(object.slice(key.start, key.end)), start: key.start, value: value.start, end: value.end }]
      : [];
  });
}

export function rawMembers(object: string): Map<string, string> {
  return new Map(membersOf(object).map(({ name, value, end }) => [name, object.slice(value, end)]));
}

/** Sets members to raw JSON, in place or else at the end. Undefined removes one. */
export function withMembers(object: string, changes: Readonly<Record<string, string | undefined>>): string {
  const members = membersOf(object);
  const kept = members.flatMap(({ name, start, value, end }) => {
    if (!Object.hasOwn(changes, name)) return [object.slice(start, end)];
    return changes[name] === undefined ? [] : [object.slice(start, value) + changes[name]];
  });
  const added = Object.entries(changes)
    .filter(([name, value]) => value !== undefined && !members.some((member) => member.name === name))
    .map(([name, value]) => `${JSON.stringify(name)}:${value}`);
  return refill(object, [...kept, ...added], members);
}
