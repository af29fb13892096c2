export { Disk } from "./disk.ts";

export * from "./git/repository.ts";
export * from "./reader/reader.ts";
export { type Mounts, parseMounts } from "./refs/mounts.ts";
export * from "./refs/resolver.ts";
export { namesIn } from "./refs/target.ts";
export { SANDBOX_LIMITS, type SandboxResult } from "./sandbox/job.ts";
export * from "./sandbox/sandbox.ts";
export * from "./skills.ts";
export * from "./web/corpus.ts";
export * from "./web/fetch.ts";
export * from "./workspace.ts";
export * from "./yaml-file.ts";
