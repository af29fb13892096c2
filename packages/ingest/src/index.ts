export { fileText } from "./file-text.ts";
export * from "./import.ts";
export * from "./paths.ts";
