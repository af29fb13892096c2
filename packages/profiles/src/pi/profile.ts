import type { Profile } from "../profile.ts";
import { piLauncher } from "./launch.ts";
import { piLog } from "./log.ts";
import { piMarks } from "./marks.ts";
import { piSections } from "./sections.ts";

export const pi: Profile = {
  name: "pi",
  launcher: piLauncher,
  marks: piMarks,
  // It sends a session header only where its settings ask for one.
  sessionHeaders: [{ name: "x-session-id" }, { name: "x-session-affinity" }],
  cutMarks: [
    /\n\[Showing (lines \d+-\d+ of \d+|last \S+ of line \d+)[^\n]*\]\s*$/,
    /\n\[(\d+ \w+|[\d.]+KB) limit reached[^\n]*\]\s*$/,
  ],
  log: piLog,
  sections: piSections,
};
