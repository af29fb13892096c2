// One module, so that these rows load together.
export { CallRow } from "./call-row.tsx";
export { CompactionRow } from "./compaction-row.tsx";
export { InjectedRow } from "./injected-row.tsx";
export { MoreRow } from "./more-row.tsx";
export { RawRow } from "./raw-row.tsx";
