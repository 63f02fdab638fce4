import { readFileSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { callsAll, says, startModel } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const MIB = 2 ** 20;
const peakBytes = (pid: number) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024;

test.runIf(process.platform === "linux")("floods of output and huge files leave memory flat", async () => {
  const flood = `echo first; head -c ${400 * MIB} /dev/zero; echo last`;
  const model = await startModel([
    callsAll(
      ["Bash", { command: flood }],
      ["Bash", { command: `${flood}; touch done`, run_in_background: true }],
      ["Bash", { command: "until test -e done; do sleep 0.05; done" }],
      ["BashOutput", { bash_id: "job-1", timeout: 100_000 }],
      ["Read", { file_path: "log", offset: 3000 }],
      ["Grep", { pattern: "needle", path: "bundle", context: 2 }],
    ),
    says("Done."),
  ]);
  const line = "x".repeat(5 * MIB);
  const files = { log: "a line\n".repeat(2999), bundle: `${line}\nneedle\n${line}` };
  const world = createWorld({ model, files, settings: { mode: "bypass" } });
  // Sparse: its last line is all the rest.
  truncateSync(world.path("log"), 400 * MIB);
  await world.run(["start"], { input: "go\n" });

  const [ran, , , polled, read, found] = model.requests[1].results;
  for (const text of [ran, polled]) expect(text).toMatch(/^first\n\0+\n\[runtime cut \d{9} bytes.*\n\0+last/);
  expect([read, found]).toEqual([expect.stringContaining("line cut"), expect.stringContaining("Long lines were cut")]);
  expect(Math.max(...model.requests[1].results.map((text) => text.length))).toBeLessThan(51_000);
  const { pid, launcherPid } = await world.json(["status"]);
  expect(Math.max(peakBytes(pid), peakBytes(launcherPid))).toBeLessThan(300 * MIB);
});
