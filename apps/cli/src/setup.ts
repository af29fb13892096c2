import { messageOf, UserError } from "@context-lab/core";
import { installedPackage, type Setup } from "@context-lab/sdk";
import { say } from "./output.ts";

export const SETUP: Setup = {
  ...installedPackage(),
  tell: say,
  report: (error) =>
    say(error instanceof Error && !(error instanceof UserError) ? String(error.stack) : messageOf(error)),
};
