import { expect, test } from "vitest";
import { withinProject } from "./paths.ts";

test.each([
  ["/srv/jam/a.ts", "a.ts"],
  ["/srv/jam/a.ts, /srv/jam/lib/b.ts", "a.ts, lib/b.ts"],
  ["/srv/jams/a.ts", "/srv/jams/a.ts"],
  ["/old/srv/jam/a.ts", "/old/srv/jam/a.ts"],
])("from its project, %s reads %s", (name, short) => {
  expect(withinProject(name, "/srv/jam")).toBe(short);
});
