export * from "./clock.ts";
export * from "./inspect.ts";
export * from "./replay.ts";
export * from "./runtime.ts";
export * from "./turn-loop.ts";
export { previewTurn } from "./turn-plan.ts";
