import type { Profile } from "../profile.ts";
import { genericSections } from "./sections.ts";

/** What holds for frameworks, and for agents that have no profile. */
export const generic: Profile = {
  name: "Any agent",
  // Mastra names its thread, and gives a sub-agent that name with a UUID after it.
  sessionHeaders: [
    { name: "x-thread-id", parentInId: /^(.+)-[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i, wasUnread: true },
  ],
  injectedTags: ["environment_details"],
  sections: genericSections,
};
