import { tryJson } from "@context-lab/core";
import { type Json, recordOr, textOr } from "@context-lab/formats";

const STRING_OR_COMMENT = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`|\/\/[^\n]*/gs;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r" };
/** Calls that pass a result on unchanged. */
const PASSES_ON = /^(text|image|all|allSettled|stringify|forEach|for|log)$/;

function valueOfLiteral(literal: string): string {
  return literal
    .slice(1, -1)
    .replace(/\\(?:u([\da-f]{4})|(.))/gis, (_, code?: string, letter: string = "") =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPES[letter] ?? letter),
    );
}

export interface ScriptCalls {
  calls: { name: string; input: Json; text: string }[];
  /** Whether the script does nothing with the results but print them. */
  printsResults: boolean;
}

/** The `tools.NAME(…)` calls of a script. An argument is read only if it is a literal, or a constant that holds one. */
export function callsInScript(script: string): ScriptCalls {
  const strings: string[] = [];
  // Each string is put aside and leaves its number, so that nothing inside it is taken for code.
  const code = script.replace(STRING_OR_COMMENT, (literal) => {
    if (literal.startsWith("//")) return "";
    const isComputed = literal.startsWith("`") && /(?<!\\)\$\{/.test(literal);
    return isComputed ? "null" : `"${strings.push(valueOfLiteral(literal)) - 1}"`;
  });
  const constants = new Map(
    [...code.matchAll(/\bconst (\w+)\s*=\s*("\d+")\s*[;\n]/g)].map(([, name, is]) => [name, is]),
  );
  const calls = [...code.matchAll(/\btools\.(\w+)\(([^()]*)/g)].map(([, name = "", argument = ""]) => {
    const json = (constants.get(argument.trim()) ?? argument)
      .replace(/,(\s*([}\]]|$))/g, "$1")
      .replace(/"(\d+)"|(\w+)(?=\s*:)/g, (_, at?: string, key?: string) => JSON.stringify(key ?? strings[Number(at)]));
    const value = tryJson(json);
    return { name, input: recordOr(value), text: textOr(value) };
  });
  const called = [...code.matchAll(/\b(tools\.)?(\w+)\s*\(/g)].flatMap(([, tool, name = ""]) => (tool ? [] : [name]));
  const prints = called.filter((name) => /^(text|image|log)$/.test(name)).length;
  const printsEach = prints >= calls.length || (prints > 0 && called.some((name) => /^(all|for)/.test(name)));
  const picksOther = /\.(length|exit_code)\s*\)/.test(code) && !/\.output\s*\)/.test(code);
  return { calls, printsResults: printsEach && !picksOther && called.every((name) => PASSES_ON.test(name)) };
}
