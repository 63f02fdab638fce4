// Grep and Glob beside the ripgrep command that a person would type for the same answer.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rgPath } from "@vscode/ripgrep";
import type { SeenRequest } from "../../test/support/model-requests.ts";
import { calls, says } from "../../test/support/model-server.ts";
import { inWorld, percentile, rounded, succeed } from "../measure.ts";

const ROUNDS = 3;
/** Each with the number of files that it finds, where that is not cut short. */
const SEARCHES: [tool: string, input: object, ripgrep: string, files?: number][] = [
  ["Grep", { pattern: "needle" }, "-n needle", 1],
  ["Grep", { pattern: "import" }, "-n import"],
  ["Grep", { pattern: "needle", glob: "*.ts" }, "-n needle -g *.ts", 1],
  ["Grep", { pattern: "import", glob: "**/rare/**" }, "-n import -g **/rare/**", 5],
  ["Glob", { pattern: "**/rare/*.ts" }, "--files -g **/rare/*.ts", 5],
  ["Glob", { pattern: "**/rare/**" }, "--files -g **/rare/**", 5],
  ["Glob", { pattern: "**/*.ts" }, "--files -g *.ts"],
];

export function search() {
  let [times, sentAt]: [number[][], number] = [[], 0];
  // A call's time is from the reply that asks for it to the request that holds its result.
  function script({ step, results }: SeenRequest) {
    if (step > 0) {
      const at = (step - 1) % SEARCHES.length;
      times[at].push(performance.now() - sentAt);
      const found = new Set(results[0].match(/^packages\/\S+?\.ts/gm)).size;
      if (SEARCHES[at][3]) assert.equal(found, SEARCHES[at][3]);
      else assert(found > 0);
    }
    sentAt = performance.now();
    const [tool, input] = SEARCHES[step % SEARCHES.length];
    return step < ROUNDS * SEARCHES.length ? calls(tool, input) : says("Done.");
  }
  return inWorld(script, {}, async (world) => {
    const rows = SEARCHES.map(([tool, input]) => ({ call: `${tool} \`${Object.values(input).join("` in `")}\`` }));
    const text = 'import { part } from "./part.ts";\nexport const whole = [part, part];\n'.repeat(10);
    world.git("init", "-q");
    let written = 0;
    for (const size of [5000, 50_000]) {
      for (; written < size; written++) {
        const folder = written < 5 ? "rare" : `m${Math.floor(written / 20) % 25}`;
        world.write(
          `packages/p${Math.floor(written / 500)}/${folder}/f${written}.ts`,
          written === 7 ? "needle\n" : text,
        );
      }
      times = SEARCHES.map(() => []);
      await succeed(world, ["run", "Search"]);
      for (const [at, [, , args]] of SEARCHES.entries()) {
        const plain = Array.from({ length: ROUNDS }, () => {
          const startedAt = performance.now();
          execFileSync(rgPath, [...args.split(" "), "."], { cwd: world.project, env: world.env, maxBuffer: 2 ** 28 });
          return performance.now() - startedAt;
        });
        rows[at][`${size} files: ms`] = rounded(percentile(times[at], 0.5));
        rows[at][`${size}: ripgrep ms`] = rounded(percentile(plain, 0.5));
      }
    }
    return rows;
  });
}
