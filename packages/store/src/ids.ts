import { randomBytes } from "node:crypto";

/** Ids are random, so that stores can be merged. None ever reaches a request. */
export function newId(prefix: "c" | "r" | "x"): string {
  return `${prefix}_${randomBytes(8).toString("hex")}`;
}
