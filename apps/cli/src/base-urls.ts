import { ErrorReply, ROUTES, UpstreamInfo, UserError } from "@context-lab/core";
import { endsInVersion, isLocalPort, parseAddress, type Upstreams } from "@context-lab/runtime";

/** The variables in which SDKs look for each provider, and whether they expect `/v1` in them. */
const PROVIDERS = [
  { name: "anthropic", variables: ["ANTHROPIC_BASE_URL"], versioned: false, key: "ANTHROPIC_API_KEY" },
  { name: "openai", variables: ["OPENAI_BASE_URL", "OPENAI_API_BASE"], versioned: true, key: "OPENAI_API_KEY" },
];

type Variables = Record<string, string>;

function addressIn(variable: string): URL | undefined {
  const value = process.env[variable]?.trim();
  return value ? parseAddress(value, variable) : undefined;
}

function proxyUrl(server: string, upstream: string, versioned: boolean): string {
  return `${server}/proxy/${upstream}${versioned ? "/v1" : ""}`;
}

async function addUpstream(server: string, url: URL): Promise<string> {
  const response = await fetch(server + ROUTES.addUpstream.path, { method: "POST", body: JSON.stringify({ url }) });
  const reply = await response.json();
  if (response.ok) return UpstreamInfo.parse(reply).name;
  throw new UserError(
    "invalid-input",
    `The server at ${server} took no upstream: ${ErrorReply.parse(reply).error.message}`,
  );
}

/** The variables that lead every SDK to the fixture. SDKs refuse to start without a key, though it reads none. */
export function fixtureVariables(server: string): Variables {
  return Object.fromEntries(
    PROVIDERS.flatMap(({ variables, versioned, key }) => [
      ...variables.map((variable) => [variable, proxyUrl(server, "fixture", versioned)]),
      [key, process.env[key] || "fixture"],
    ]),
  );
}

/**
 * The variables that lead every SDK through the proxy to where it would have gone. `upstreams` are those of a server that
 * this process started. One that was already running keeps its own, so the user's addresses get new names there.
 */
export async function proxyVariables(server: string, upstreams: Upstreams | null): Promise<Variables> {
  const isRecorded = (url: URL): boolean => isLocalPort(url, Number(new URL(server).port));
  const result: Variables = {};
  for (const { name, variables, versioned } of PROVIDERS) {
    const first = variables.map(addressIn).find(Boolean);
    if (first && !isRecorded(first)) upstreams?.set({ name, url: first });
    for (const variable of variables) {
      const own = addressIn(variable) ?? first;
      if (!own) result[variable] = proxyUrl(server, name, versioned);
      else if (isRecorded(own)) result[variable] = own.href;
      else {
        const upstream = upstreams && own.href === first?.href ? name : await addUpstream(server, own);
        result[variable] = proxyUrl(server, upstream, endsInVersion(own));
      }
    }
  }
  return result;
}
