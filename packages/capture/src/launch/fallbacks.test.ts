import { expect, test } from "vitest";
import { variablesWithFallback } from "./fallbacks.ts";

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
])("%s has none but the provider's own", (source) => {
  expect(variablesWithFallback(source)).toEqual([]);
});
