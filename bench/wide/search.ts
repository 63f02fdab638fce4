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
  const searches = SEARCHES.map(([tool, input, args, files]) => {
    const row: Record<string, unknown> = { call: `${tool} \`${Object.values(input).join("` in `")}\`` };
    return { reply: calls(tool, input), args, files, row, times: [] as number[] };
  });
  const steps = Array.from({ length: ROUNDS }, () => searches).flat();
  let sentAt = 0;
  // A call's time is from the reply that asks for it to the request that holds its result.
  function script({ step, results }: SeenRequest) {
    const ended = steps[step - 1];
    if (ended) {
      ended.times.push(performance.now() - sentAt);
      const found = new Set(results.join().match(/^packages\/\S+?\.ts/gm)).size;
      if (ended.files) assert.equal(found, ended.files);
      else assert(found > 0);
    }
    sentAt = performance.now();
    return steps[step]?.reply ?? says("Done.");
  }
  return inWorld(script, {}, async (world) => {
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
      await succeed(world, ["run", "Search"]);
      for (const { args, row, times } of searches) {
        const plain = Array.from({ length: ROUNDS }, () => {
          const startedAt = performance.now();
          execFileSync(rgPath, [...args.split(" "), "."], { cwd: world.project, env: world.env, maxBuffer: 2 ** 28 });
          return performance.now() - startedAt;
        });
        row[`${size} files: ms`] = rounded(percentile(times.splice(0), 0.5));
        row[`${size}: ripgrep ms`] = rounded(percentile(plain, 0.5));
      }
    }
    return searches.map(({ row }) => row);
  });
}
