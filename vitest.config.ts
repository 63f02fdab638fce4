import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/build.ts",
    // Tests mostly wait on other processes, and never assert timings: the limit only catches hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: "150%",
  },
});
