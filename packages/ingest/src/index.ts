export { callFacts, type RawCall, storableResponse } from "./capture/call-facts.ts";
export { decodeContent } from "./capture/content-encoding.ts";
export { Stitcher } from "./capture/stitcher.ts";
export { fileText } from "./file-text.ts";
export * from "./import.ts";
export { jsonRecords } from "./json-records.ts";
export * from "./paths.ts";
