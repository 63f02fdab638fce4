import { spawn } from "node:child_process";
import { once } from "node:events";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { ProcessFamily } from "../../src/launcher/process-family.ts";
import { textOf } from "../support/oracles.ts";

test.runIf(process.platform === "linux")(
  "a process is found whatever its name does to the kernel's table",
  async () => {
    const script = 'while read -r name; do printf "$name" > /proc/$$/comm; echo; done';
    const child = spawn("sh", ["-c", script], { detached: true, env: {} });
    onTestFinished(() => void child.kill("SIGKILL"));
    const property = fc.asyncProperty(textOf([") ", "(", "Z ", "1 ", "\\n"], 6), async (name) => {
      child.stdin.write(`a${name}\n`);
      await once(child.stdout, "data");
      expect(await new ProcessFamily(child.pid).liveGroups()).toEqual([child.pid]);
    });
    await fc.assert(property, { seed: 5, numRuns: 20 });
  },
);
