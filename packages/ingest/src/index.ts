export * from "./import.ts";
export * from "./paths.ts";
