import { folderWith } from "@context-lab/test/documents";
import { expect, onTestFinished, test, vi } from "vitest";
import { variablesLeftToSdks } from "./variable-readers.ts";

const READS = 'os.getenv("OPENAI_BASE_URL") or settings.url';
const MANY = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`lib/${at}/a.py`, ""]));

test.each([
  ["python3 a.py", { "a.py": "import openai" }, true],
  ["uv run python a.py", { "a.py": "import openai", "unrelated.py": READS }, true],
  ["node a.mjs", { "a.mjs": 'import "./lib/b.mjs"', "lib/b.mjs": 'import "../c.mjs"', "c.mjs": "" }, true],
  ["python3 -c pass", { "unrelated.py": READS }, true],
  ["python3 a.py", { "a.py": "import os, json as j\nfrom lib.b import c", "lib/b.py": "from . import d" }, true],
  ["node a.mjs", { "a.mjs": 'import "node:fs"; import A from "/x/node_modules/@anthropic-ai/sdk/index.mjs"' }, true],
  ["python3 a.py", { "a.py": "import os, acme_llm" }, false],
  ["python3 a.py", { "a.py": "import lib.b", "lib/b.py": "def f():\n    from acme.llm import ask" }, false],
  ["python3 a.py", { "a.py": "import importlib" }, false],
  ["node a.mjs", { "a.mjs": 'import { ask } from "@acme/llm"' }, false],
  ["node a.cjs", { "a.cjs": 'require("openai-gateway")' }, false],
  ["node a.mjs", { "a.mjs": 'import "/opt/acme/llm.mjs"' }, false],
  ["node a.mjs", { "a.mjs": "await import(plugin)" }, false],
  ["python3 a.py", { "a.py": READS }, false],
  ["node -e process.env.OPENAI_BASE_URL", {}, false],
  ["python3 a.py", { "a.py": "import lib.b", "lib/b.py": READS }, false],
  ["python3 a.py", { "a.py": 'load("models.yaml")', "models.yaml": "url: $OPENAI_BASE_URL" }, false],
  ["python3 a.py", { "a.py": "class Settings: openai_base_url: str = choose()" }, false],
  ["python3 a.py", { "a.py": 'SettingsConfigDict(env_prefix="OPENAI_")' }, false],
  ["python3 a.py", { "a.py": 'os.getenv(f"{provider}_BASE_URL")' }, false],
  ["python3 a.py", { "a.py": "import subprocess" }, false],
  ["python3 a.py", { "a.py": "import lib", ...MANY }, false],
  ["node bin/a.mjs", { "bin/a.mjs": 'import "../lib/b.mjs"', "lib/b.mjs": "" }, false],
  ["node a.mjs", { "a.mjs": 'import "./dist/b.mjs"', "dist/b.mjs": "" }, false],
  ["python3 -m aider a.py", { "a.py": "" }, false],
  ["python3 -m tool -c a", {}, false],
  ["uv run aider a.py", { "a.py": "" }, false],
  ["aider a.py", { "a.py": "" }, false],
  ["npm start", { "a.mjs": "" }, false],
  ["./agent", { agent: "" }, false],
])("under %s, only an SDK can read OPENAI_BASE_URL or not (%#)", async (command, files, isLeft) => {
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(folderWith(files));
  onTestFinished(() => cwd.mockRestore());
  expect((await variablesLeftToSdks(command.split(" "))).has("OPENAI_BASE_URL")).toBe(isLeft);
});
