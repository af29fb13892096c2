import { expect, test } from "vitest";
import { fallbackFinder } from "./fallbacks.ts";

const CONSTANTS = 'PROVIDER_URL = "https://api.openai.com/v1"\nEITHER = "https://api.openai.com/v1"\nEITHER = pick()';
const variablesWithFallback = (source) =>
  fallbackFinder({ sources: [source, CONSTANTS], isSet: (variable) => variable === "SET_URL" })(source);

test.each([
  'os.getenv("OPENAI_BASE_URL", "https://gateway.test/v1")',
  'os.getenv("OPENAI_BASE_URL", f"https://{host}/v1")',
  'os.getenv("OPENAI_BASE_URL", default=gateway())',
  'os.environ.get("OPENAI_BASE_URL", settings.gateway)',
  'os.environ.setdefault("OPENAI_BASE_URL", GATEWAY)',
  'os.getenv("OPENAI_BASE_URL") or pick_region()',
  "process.env.OPENAI_BASE_URL ?? config.url",
  "process.env.OPENAI_BASE_URL || `$" + "{gateway}/v1`",
  'const USUAL = "https://api.openai.com/v1";\nconst url = process.env.OPENAI_BASE_URL ?? GATEWAY;',
  'os.getenv("OPENAI_BASE_URL") or os.environ["SET_URL"]',
  "process.env.OPENAI_BASE_URL ?? process.env.SET_URL",
  'os.getenv("OPENAI_BASE_URL", os.getenv("UNSET_URL", "https://gateway.test"))',
  'process.env.OPENAI_BASE_URL || process.env.UNSET_URL || "https://gateway.test"',
  'os.getenv("OPENAI_BASE_URL", "").rstrip("/") or "https://gateway.test"',
  'os.getenv("OPENAI_BASE_URL", None) or GATEWAY',
  "process.env.OPENAI_BASE_URL?.trim() || gateway",
  'process.env.OPENAI_BASE_URL ? process.env.OPENAI_BASE_URL : "https://gateway.test"',
  'os.environ["OPENAI_BASE_URL"] if "OPENAI_BASE_URL" in os.environ else GATEWAY',
  'url = os.getenv("OPENAI_BASE_URL")\nif not url:\n    url = "https://gateway.test"',
  'url = os.environ.get("OPENAI_BASE_URL")\nif url is None:\n    url = gateway()',
  "let url = process.env.OPENAI_BASE_URL;\nif (!url) { url = GATEWAY; }",
  'const url = process.env.OPENAI_BASE_URL;\nnew OpenAI({ baseURL: url ?? "https://gateway.test" });',
  "const { OPENAI_BASE_URL = GATEWAY, PORT } = process.env;",
  "process.env.OPENAI_BASE_URL ||= gateway;",
  "process.env.OPENAI_BASE_URL ?? failoverUrl",
  'process.env.OPENAI_BASE_URL ?? require("./config").url',
  'os.getenv("OPENAI_BASE_URL", f"{gateway}/v1")',
  'os.getenv("OPENAI_BASE_URL", EITHER)',
  'os.getenv("OPENAI_BASE_URL", "https://api.openai.com.gateway.test")',
])("%s has an address to fall back on", (source) => {
  expect(variablesWithFallback(source)).toEqual(["OPENAI_BASE_URL"]);
});

test.each([
  'os.environ["OPENAI_BASE_URL"]',
  'os.getenv("OPENAI_BASE_URL", None)',
  'os.getenv("OPENAI_BASE_URL", default=None)',
  'os.getenv("OPENAI_BASE_URL", "")',
  'os.getenv("OPENAI_BASE_URL") or os.getenv("OPENAI_API_BASE")',
  'os.getenv("OPENAI_BASE_URL") or sys.exit("no address")',
  'OpenAI(base_url=os.getenv("OPENAI_BASE_URL"), api_key=key)',
  'call(os.environ["OPENAI_BASE_URL"], body)',
  "new OpenAI({ baseURL: process.env.OPENAI_BASE_URL, apiKey })",
  "if (!process.env.OPENAI_BASE_URL || !key) stop();",
  "process.env.OPENAI_BASE_URL ?? undefined",
  "# Set OPENAI_BASE_URL or leave it unset",
  'USUAL: str = "https://api.openai.com/v1"\nurl = os.getenv("OPENAI_BASE_URL", USUAL)',
  'const USUAL = "https://api.openai.com/v1";\nconst url = process.env.OPENAI_BASE_URL ?? USUAL;',
  "process.env.OPENAI_BASE_URL??void 0",
  "process.env.OPENAI_BASE_URL ?? process.env.UNSET_URL",
  'process.env.OPENAI_BASE_URL ?? required("OPENAI_BASE_URL")',
  'os.getenv("OPENAI_BASE_URL", PROVIDER_URL)',
  'os.getenv("OPENAI_BASE_URL") or config.PROVIDER_URL',
  'var a=1,u="https://api.openai.com/v1",b=process.env.OPENAI_BASE_URL||u;',
  'DEFAULT_URL = "https://api.openai.com/v1"\nopenai_base_url: str = DEFAULT_URL',
  'url = os.getenv("OPENAI_BASE_URL")\nif not url:\n    url = "https://api.openai.com/v1"',
  'url = os.getenv("OPENAI_BASE_URL")\nif not url or key is None:\n    sys.exit(1)',
  'const url = process.env.OPENAI_BASE_URL;\nawait fetch("https://weather.test");',
  "new OpenAI(process.env.OPENAI_BASE_URL ? { baseURL: process.env.OPENAI_BASE_URL } : {})",
  'OpenAI(base_url=os.environ["OPENAI_BASE_URL"]) if os.getenv("OPENAI_BASE_URL") else OpenAI()',
  "process.env.OPENAI_BASE_URL ? new OpenAI(options) : new OpenAI()",
  "if (!process.env.OPENAI_BASE_URL || isOffline) stop();",
])("%s has none but the provider's own", (source) => {
  expect(variablesWithFallback(source)).toEqual([]);
});
