import { UserError } from "@context-lab/core";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../packages/core/test/scratch.ts";
import { shutOut } from "../../../packages/store/test/databases.ts";
import { postgresTest, scratchDatabase } from "../../../packages/store/test/postgres.ts";
import { serveCommand } from "../test/command.ts";
import { processesOn, until } from "../test/shared-store.ts";
import { reporterFor } from "./outage.ts";

test("an outage is told once, whoever meets it, and so is its end", async () => {
  const written = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => written.mockRestore());
  const error = new UserError("store-unavailable", "It cannot be reached.");
  const store = { jobs: {}, changesSince: vi.fn().mockRejectedValueOnce(error).mockResolvedValue({}) };
  for (const report of [reporterFor(store), reporterFor(store)]) report(error);
  await until(() => written.mock.calls.length > 1);
  expect(written.mock.calls.flat()).toEqual(["It cannot be reached.\n", "The database answers again.\n"]);
});

postgresTest("a server and a worker stop without their database, in one line", async () => {
  const url = await scratchDatabase();
  const both = await Promise.all([serveCommand(scratchFolder(), "--database-url", url), processesOn(url).worker("w")]);
  await shutOut(url);
  expect(await Promise.all(both.map(async ({ stop, printed }) => [await stop("SIGTERM"), printed.stderr]))).toEqual(
    both.map(() => [0, "The database did not answer in time, so this process stops without it.\n"]),
  );
});
