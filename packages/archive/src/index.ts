export * from "./bounds.ts";
export * from "./content.ts";
export * from "./file.ts";
export * from "./format.ts";
export * from "./offline-lab.ts";
export * from "./records.ts";
