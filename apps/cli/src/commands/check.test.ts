import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { says, user } from "@context-lab/test/client-bodies";
import { command } from "@context-lab/test/command";
import { named, talk } from "@context-lab/test/diagnosed";
import { openRecorder } from "@context-lab/test/recorder";
import { expect, test } from "vitest";

const SAID = "Use <port> & \u001b[1m 6543 for the replica.";

async function windowed() {
  const recorder = await openRecorder();
  const options = () => ({ ...named(), system: "- Answer briefly." });
  await recorder.play([user(SAID), says("Noted."), ...talk(2, 3)], (before) => before.slice(-3), options);
  const { folder } = recorder.runtime;
  writeFileSync(join(folder, "RULES.md"), "- Answer briefly.\n- Never guess a price.\n");
  return { folder, run: (...args) => command(folder, args, { cwd: folder }) };
}

test("check exits by its assertions, names the losses, and always replaces its report", async () => {
  const { folder, run } = await windowed();
  const report = () => readFileSync(join(folder, "out/junit.xml"), "utf8");
  writeFileSync(join(folder, "checks.yaml"), "expect-file: RULES.md\nnever: hunter22\n");
  const [plain, failed, refused] = await Promise.all([
    run("check", "latest", "--json"),
    run("check", "latest", "--expect", SAID, "--spec", "checks.yaml", "--junit", "out/junit.xml"),
    run("check", "--max-cost", ""),
  ]);
  expect(plain).toMatchObject({ code: 0, value: { ok: true, items: [{ kind: "dropped-turn" }], next: null } });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("must be a number of US dollars") });
  expect(failed.code).toBe(1);
  expect(failed.stdout).toMatch(
    /FAILED +expect “Use <port>.*\n.* dropped out at request 3 .*\n +http:\/\/.*\/c\/c_\w+\?request=r_/,
  );
  expect(failed.stdout).toMatch(/1 thing lost:\n +prompt “Use <port>[\s\S]*\nFailed\. 2 of 4 assertions held\./);
  expect(report()).toContain('tests="5" failures="2" errors="0"');
  expect(report()).toContain('name="expect “Use &#60;port&#62; &#38; [1m 6543');
  for (const hidden of ["\u001b", "hunter22"]) expect(failed.stdout + report()).not.toContain(hidden);

  expect((await run("check", "--spec", "gone.yaml", "--junit", "out/junit.xml")).code).toBe(2);
  expect(report()).toContain('tests="1" failures="0" errors="1"');
});

test("trace answers for one request, and for each rule of a file", async () => {
  const { run } = await windowed();
  const [second, rules, both] = await Promise.all([
    run("trace", "latest", "6543", "--request", "2"),
    run("trace", "latest", "--file", "RULES.md"),
    run("trace", "latest", "6543", "--file", "RULES.md"),
  ]);
  expect(second.stdout).toMatch(/request 2 held it[\s\S]*Request 2: sent\./);
  expect(rules.stdout).toMatch(/ sent 1–3\n +1 {2}Answer briefly\.\n {2}not sent 1–3\n +2 {2}Never guess a price\./);
  expect(both).toMatchObject({ code: 2, stderr: expect.stringContaining("either a text") });
});
