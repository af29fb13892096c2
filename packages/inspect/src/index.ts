export * from "./answers.ts";
export * from "./diagnoses.ts";
export * from "./inspector.ts";
export * from "./published-work.ts";
export type { OpenedRequest } from "./reconstruction.ts";
export * from "./replay.ts";
export * from "./reports.ts";
export * from "./requests.ts";
