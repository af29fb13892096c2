export interface SecretForm {
  kind: string;
  /** Global. Where it has a group named `secret`, only that is the secret. */
  pattern: RegExp;
}

const SETTING_NAME = String.raw`api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|passw(?:or)?d|(?:\b|_|access|auth|api|refresh|session)token`;
/** A digit is asked for, so that code which only passes a secret on does not count. */
const VALUE_START = String.raw`(?=[^\s"'\\]{0,200}\d)[\w+/~!@#%^*-]`;
const QUOTED_REST = String.raw`(?<=".)[^\s"\\]{7}[^"\\\n]{0,400}(?=")|(?<='.)[^\s'\\]{7}[^'\\\n]{0,400}(?=')`;
/** It ends where the next parameter of a URL begins. */
const BARE_REST = String.raw`(?:[\w+/.~!@#$%^*=-]|[&?](?=\w)(?![\w.-]{1,60}=|amp;)){7,400}(?![\w([.])`;

/** Credentials that have a known form. */
export const SECRET_FORMS: readonly SecretForm[] = [
  {
    kind: "an API key",
    pattern:
      /(?<=(?<![A-Za-z0-9-])|-(?=sk-(?:ant|proj)-))(?:sk-[\w-]{20,}|AIza[\w-]{35}|[sr]k_(?:live|test)_\w{16,}|(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|xai-[A-Za-z0-9]{30,})/g,
  },
  { kind: "a GitHub token", pattern: /\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{22,})/g },
  { kind: "a GitLab token", pattern: /\bglpat-[\w-]{20,}/g },
  { kind: "a Slack token", pattern: /\bxox[abeprs]-[A-Za-z0-9-]{20,}/g },
  { kind: "an AWS access key", pattern: /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g },
  {
    kind: "a private key",
    pattern:
      /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?:(?!-----)[\s\S]){0,16000}-----END [A-Z ]{0,20}PRIVATE KEY-----|(?:\s+[A-Za-z0-9+/=]{16,})*)/g,
  },
  { kind: "a bearer token", pattern: /\bBearer (?<secret>[\w.~+/-]{16,}=*)/g },
  { kind: "a JSON web token", pattern: /(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/g },
  {
    kind: "a password in a URL",
    pattern: /:\/\/[^\s:/@"\\]{0,100}:(?<secret>(?![$<{*])(?!password@)[^\s/"\\]{6,200})@/g,
  },
  {
    kind: "basic credentials",
    pattern: /\bauthorization["']?\s{0,3}[:=]\s{0,3}["']?Basic (?<secret>[A-Za-z0-9+/]{8,}=*)/gi,
  },
  {
    kind: "a secret setting",
    pattern: new RegExp(
      String.raw`(?:(?:${SETTING_NAME})["']?\s{0,3}[:=]\s{0,3}|--(?:${SETTING_NAME}) )["']?(?<secret>${VALUE_START}(?:${QUOTED_REST}|${BARE_REST}))`,
      "gi",
    ),
  },
];

const FIELD_NAMES = "authorization_token|fallback_credit_token|authorization";
export const FIELD_KIND = "an authorisation field";
/** The body fields in which providers take a credential. */
export const SECRET_FIELD = new RegExp(`^(?:${FIELD_NAMES})$`, "i");
const FILLED_FIELD = new RegExp(`"(?:${FIELD_NAMES})"\\s*:\\s*"(?!\\[redacted)[^"]`, "i");

/** The kinds of secret that a JSON body seems to hold. They are part of its exact bytes, and so are stored. */
export function secretsIn(body: string): string[] {
  const text = body.replace(/\\[nrt]/g, " ");
  const kinds = SECRET_FORMS.filter(({ pattern }) => text.search(pattern) >= 0).map(({ kind }) => kind);
  return FILLED_FIELD.test(body) ? [...kinds, FIELD_KIND] : kinds;
}
