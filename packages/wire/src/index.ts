export * from "./captured/detach.ts";
export * from "./captured/replay.ts";
export type * from "./codec.ts";
export { ofKind } from "./content.ts";
export * from "./edited.ts";
export * from "./endpoints.ts";
export { countOrNull, recordOr, recordsIn, textOr } from "./fields.ts";
export * from "./formats.ts";
export * from "./indent.ts";
export * from "./prepare.ts";

export * from "./reply.ts";
export * from "./response.ts";
export * from "./server-context.ts";
