import { hash } from "node:crypto";
import { type Block, canonicalJson, type Part, type Role, tryJson } from "@context-lab/core";
import { partsOf, resultParts, textOr } from "@context-lab/wire";

// A key is equal for two forms of one message. It ignores what clients change without meaning to: cache markers,
// white space at the ends, the way that arguments are serialised, and the ids of items.

export function digest(text: string): string {
  return hash("sha256", text, "base64url").slice(0, 22);
}

/** Clients send reasoning back with its encrypted content, its id, or both, so it has a key for each. */
export function partKeys(role: Role, part: Part): string[] {
  switch (part.type) {
    case "text":
      return [digest(`${role} ${part.text.trim()}`)];
    case "image":
      return [digest(`image ${part.url}`)];
    case "reasoning": {
      const { signature, data, encrypted_content: encrypted, id } = part.native?.value ?? {};
      const names = [signature, data, encrypted, id].map(textOr).filter((name) => name !== "");
      return (names.length > 0 ? names : [part.text]).map((name) => digest(`reasoning ${name}`));
    }
    case "opaque": {
      const { id: _id, status: _status, ...value } = part.native.value;
      return [digest(`opaque ${canonicalJson(value)}`)];
    }
  }
}

export function canonicalArguments(text: string): string {
  const value = text.trim() === "" ? {} : tryJson(text);
  return value === undefined ? text.trim() : canonicalJson(value);
}

export function callKey(id: string, name: string, input: string): string {
  return digest(`call ${id} ${name} ${canonicalArguments(input)}`);
}

export function resultKey(parts: readonly Part[]): string {
  return digest(`result ${parts.map((part) => (part.type === "text" ? part.text : JSON.stringify(part))).join("\n")}`);
}

export function toolKey({
  name,
  description,
  schema,
}: Omit<Extract<Block, { kind: "tool-definition" }>, "kind">): string {
  return digest(`tool ${name} ${description} ${canonicalJson(schema)}`);
}

/** Null for a block that holds nothing. */
export function blockKey(block: Block): string | null {
  if (block.kind === "tool-definition") return toolKey(block);
  if (block.kind === "tool-call") return callKey(block.id, block.name, block.arguments);
  if (block.kind === "tool-result") return resultKey(resultParts(block));
  const [part] = partsOf([block]);
  return (part && partKeys(block.kind === "model" ? "model" : "user", part)[0]) ?? null;
}
