import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { hostSockets, selfMountEntries } from "../../src/permissions/sandbox/host-tables.ts";
import { lacks } from "../support/needs.ts";
import { SCALE, textOf } from "../support/oracles.ts";
import { createWorld } from "../support/world.ts";

const ODD = [..."a1 \t\n\r\\#:é\u2028", "\\040", "1 "];
const BWRAP = ["bwrap", "--unshare-user", "--dev-bind", "/", "/"];

test.skipIf(process.platform !== "linux")(
  "every listening socket file is found by its name, and no other file",
  async () => {
    const world = createWorld({ files: { decoy: "" } });
    const names = new Set(fc.sample(textOf(ODD, 5), { seed: 1, numRuns: 100 * SCALE }));
    const paths = [...names].map((name) => world.path(`s${name}`));
    // These have no file, and the table prints their names as they are.
    const abstract = [...names].map((name) => `\0${name} ${world.path("decoy")}`);
    for (const path of [...paths, ...abstract]) {
      const server = createServer().listen(path);
      onTestFinished(() => void server.close());
      await once(server, "listening");
    }
    expect(
      hostSockets()
        .filter((path) => path.startsWith(world.root))
        .sort(),
    ).toEqual(paths.sort());
  },
);

test.skipIf(lacks("bwrap", ...BWRAP.slice(1), ...BWRAP, "true"))(
  "the line that is expected for a path mounted on itself is the kernel's, whatever is mounted around it",
  () => {
    const world = createWorld();
    const depths = fc.array(fc.integer({ min: 1, max: 3 }), { maxLength: 4 });
    const cases = fc.sample(fc.tuple(textOf(ODD, 3), depths), { seed: 2, numRuns: 25 * SCALE });
    const mounts: string[] = [];
    const paths = cases.map(([odd, depthsInOrder], at) => {
      const down = (top: string, depth: number) => join(top, ...Array(depth).fill(`d${odd}`));
      const top = world.path(`${at}`);
      for (const [order, depth] of depthsInOrder.entries()) {
        const source = world.path(`source ${at} ${order}${odd}`);
        mkdirSync(down(source, 3), { recursive: true });
        mounts.push("--bind", source, down(top, depth));
      }
      mkdirSync(down(top, 3), { recursive: true });
      return down(top, 3);
    });
    const tableIn = (...inner: string[]) =>
      execFileSync("bwrap", [...BWRAP.slice(1), ...mounts, ...inner, "cat", "/proc/self/mountinfo"]).toString();
    const after = tableIn(...BWRAP, ...paths.flatMap((path) => ["--ro-bind", path, path]));
    const entries = selfMountEntries(paths, tableIn());
    expect(entries.filter((entry) => !after.includes(`${entry}ro,`))).toEqual([]);
    expect(entries).toHaveLength(paths.length);
  },
);
