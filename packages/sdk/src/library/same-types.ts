import type { Finding, Trace } from "@context-lab/analysis";
import type { ImportResult } from "@context-lab/api";
import type { z } from "zod";
import type { Assertion, CheckOptions, CheckResult } from "../check.ts";
import type * as Declared from "./declarations.ts";
import type { OpenOptions, TraceOptions } from "./lab.ts";

// lab.ts implements the declared `Lab`, so a result has all that is declared. These types prove the rest: that nothing is left
// undeclared, and that the options are the ones which are accepted. An error here asks for a change in declarations.ts.

type Holds<Claim extends true> = Claim;
type Mutual<A, B> = [A, B] extends [B, A] ? true : false;
type SameKeys<A, B> = Mutual<keyof A, keyof B>;
type Same<A, B> = Mutual<Required<A>, Required<B>>;

export type Claims = [
  Holds<Same<Declared.OpenOptions, z.input<typeof OpenOptions>>>,
  Holds<Same<Declared.TraceOptions, z.input<typeof TraceOptions>>>,
  Holds<Same<Declared.CheckOptions, CheckOptions>>,
  Holds<Same<Declared.Assertion, Assertion>>,
  Holds<Same<Declared.ImportResult, ImportResult>>,
  Holds<SameKeys<Declared.Trace, Trace>>,
  Holds<SameKeys<Declared.Finding, Finding>>,
  Holds<SameKeys<Omit<Declared.CheckResult, "message">, CheckResult>>,
];
