/** Credentials that have a known form, and the body fields in which providers take one. */
const SECRETS: readonly [kind: string, pattern: RegExp][] = [
  ["an API key", /(?<![\w-])(?:sk-[\w-]{20,}|AIza[\w-]{35})/],
  ["a GitHub token", /\b(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{22})/],
  ["an AWS access key", /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/],
  ["a private key", /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----/],
  ["a bearer token", /\bBearer [\w.~+/-]{16}/],
  ["an authorisation field", /"(?:authorization_token|fallback_credit_token|authorization)"\s*:\s*"[^"]/i],
];

/** The kinds of secret that a body seems to hold. They are part of its exact bytes, and so are stored. */
export function secretsIn(body: string): string[] {
  return SECRETS.filter(([, pattern]) => pattern.test(body)).map(([kind]) => kind);
}
