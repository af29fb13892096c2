export * from "./lab-file.ts";
export * from "./run-lab.ts";
