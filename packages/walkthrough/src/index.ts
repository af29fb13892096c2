export * from "./lab-file.ts";
export * from "./record/record.ts";
export * from "./record/staging.ts";
export * from "./run-lab.ts";
