export type * from "./codec.ts";
export { ofKind } from "./content.ts";
export * from "./edited.ts";
export * from "./formats.ts";
export * from "./prepare.ts";
export * from "./reply.ts";
