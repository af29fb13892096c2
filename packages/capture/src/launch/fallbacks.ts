import { PROVIDERS, type Provider } from "@context-lab/formats";

/** What may stand after `or` or `??` and is no address: nothing, another variable, or the end of the program. */
const NO_ADDRESS = String.raw`(?:None|null|undefined|nil|false|os\.|process\.|env\b|getenv|environ|sys\.exit|not\b|fail|die|raise|throw|abort|missing|require)`;

function fallbackPatterns({ usual, others, address }: Provider): { written: RegExp; computed: RegExp } {
  const variable = `(${[...usual, ...others].filter((name) => name.includes("BASE")).join("|")})`;
  const otherUrl = String.raw`["'\x60]https?://(?!${new URL(address).host.replaceAll(".", "\\.")}[/"'\x60])`;
  const closing = String.raw`["'\])\s]{0,40}`;
  const otherwise = String.raw`(?:or\b|\|\||\?\?)`;
  const secondArgument = String.raw`,\s{0,40}(?:default\s?=\s?)?`;
  const fieldDefault = String.raw`[^\n"'\x60,;]{0,60}(?:= ?|default\()`;
  const expression = String.raw`(?!${NO_ADDRESS}|default\s?=|f["']https?:)([a-z_][\w.]*|\x60\$)`;
  return {
    // `getenv("X_BASE_URL", "https://…")`, `env.X_BASE_URL ?? "https://…"` or a settings class's `x_base_url: str = DEFAULT_URL`
    written: new RegExp(
      String.raw`\b${variable}\b(?:${closing}(?:${secondArgument}|${otherwise}\s{0,40})(?:f?${otherUrl})|${fieldDefault}(?:DEFAULT_|${otherUrl}))`,
      "gi",
    ),
    // `getenv("X_BASE_URL", gateway())` or `env.X_BASE_URL ?? config.url`
    computed: new RegExp(
      String.raw`(?<=env\.|["'])${variable}\b(?:${closing}${otherwise}\s{0,40}|(?<=(?:getenv|get|fetch|setdefault)\(\s{0,40}["']\w+)["']${secondArgument})${expression}`,
      "gi",
    ),
  };
}

const PATTERNS = PROVIDERS.map((provider) => ({
  ...fallbackPatterns(provider),
  origin: new URL(provider.address).origin,
}));

/**
 * The base URL variables for which a source has an address to fall back on. The provider's own address does not count, since
 * calls go there anyway.
 */
export function variablesWithFallback(source: string): string[] {
  return PATTERNS.flatMap(({ written, computed, origin }) => {
    const lines = source.includes(origin) ? source.split("\n").filter((line) => line.includes(origin)) : [];
    const isOwnAddress = (name: string): boolean =>
      lines.some((line) => line.split(/[=:]/)[0]?.split(/\s+/).includes(name));
    const unknown = [...source.matchAll(computed)].filter(([, , name = ""]) => !isOwnAddress(name));
    return [...source.matchAll(written), ...unknown].map(([, variable = ""]) => variable.toUpperCase());
  });
}
