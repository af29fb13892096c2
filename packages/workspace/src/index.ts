export { SANDBOX_LIMITS, type SandboxResult } from "./sandbox/job.ts";
export * from "./sandbox/sandbox.ts";
