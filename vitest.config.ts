import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    globalSetup: "./scripts/postgres.mjs",
    include: ["{apps,packages}/*/{src,test}/**/*.test.ts"],
    // Generous, since no test measures speed and some start real processes on a busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // The default keeps a core idle, which on two cores halves the speed.
    maxWorkers: "100%",
    // Each worker then loads the tokenizer once. Tests share no state but that.
    isolate: false,
  },
});
