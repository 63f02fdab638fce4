import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { createWorld } from "./support/world.ts";

test("the demo repairs its project with no key, and says that the replies are a recording", async () => {
  const { env, root } = createWorld();
  const argv = ["--import", "tsx", "examples/demo/run.ts"];
  const { stdout } = await promisify(execFile)(process.execPath, argv, { env: { ...env, TMPDIR: root } });
  expect(stdout).toMatch(/replies are a recording.*Before: 0 of 4.*3 verified.*After merging: 4 of 4 tests pass/s);
});
