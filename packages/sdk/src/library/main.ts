import { installedPackage } from "../installed.ts";
import type * as Declared from "./declarations.ts";
import { openLibrary } from "./lab.ts";

// This is the entry of the published package. It must have no top-level await, or `require` could not load it.

export const open: typeof Declared.open = (options) => openLibrary(installedPackage(), options);
