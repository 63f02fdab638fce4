import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { CHECKOUT } from "./library/program.ts";
import { jobOf, task } from "./support/gates.ts";
import { calls, callsAll, says, startModel } from "./support/model.ts";
import { createWorld, jsonLines, type World } from "./support/world.ts";

const shell = async (world: World, cwd: string, program: string, ...args: string[]) =>
  (
    await promisify(execFile)(program, args, { cwd, env: world.env }).catch((error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    })
  ).stdout;

/**
 * Packs a copy that has no scripts, since `prepare` would rebuild dist/ under the other tests, and installs it with no
 * network. Its declared dependencies, and no others, are then linked in.
 */
async function install(world: World) {
  const { scripts: _, dependencies, ...manifest } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  const [copy, user] = [join(world.root, "copy"), join(world.root, "user")];
  for (const name of manifest.files.filter((pattern) => !pattern.startsWith("!")))
    cpSync(join(CHECKOUT, name), join(copy, name), { recursive: true });
  cpSync(join(CHECKOUT, ".gitignore"), join(copy, ".gitignore"));
  world.write(join(copy, "package.json"), JSON.stringify(manifest));
  world.write(join(user, "package.json"), '{"type": "module"}');
  const npm = (cwd: string, ...args: string[]) => shell(world, cwd, "npm", ...args, "--offline", "--silent");
  await npm(user, "install", "--no-audit", join(copy, (await npm(copy, "pack")).trim()));
  for (const name of Object.keys(dependencies)) {
    const link = join(user, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(CHECKOUT, "node_modules", name), link);
  }
  return user;
}

test("the packed package runs a batch with subagents, and serves a strict TypeScript program", async () => {
  const model = await startModel((request) => {
    const job = jobOf(request);
    if (request.step > 0) return says(request.results.join(" "));
    if (job === "Use the tools") return callsAll(["Double", { value: 21 }], ["Shout", { text: "hi" }]);
    if (job === "Search") return calls("Grep", { pattern: "needle" });
    return callsAll(task("Search"), ["Bash", { command: "touch made" }]);
  });
  const world = createWorld({ model, files: { "hay.txt": "needle\n" } });
  world.commitAll();
  const user = await install(world);

  const tasks = world.write(join(world.root, "tasks.jsonl"), '{"prompt": "One"}\n{"prompt": "Two"}\n');
  const flags = ["--allow", "Bash(touch:*)", "--verify", "test -f made", "--out", "-"];
  const results = await shell(world, world.project, join(user, "node_modules/.bin/runtime"), "batch", tasks, ...flags);
  const verified = { status: "verified", answer: expect.stringContaining("hay.txt"), changedFiles: ["made"] };
  expect(jsonLines(results)).toMatchObject([verified, verified]);

  cpSync(join(CHECKOUT, "test/fixtures/consumer.ts"), join(user, "consumer.ts"));
  const strictly = ["--strict", "--module", "nodenext", "--target", "es2022"];
  await shell(world, user, join(CHECKOUT, "node_modules/.bin/tsc"), ...strictly, "consumer.ts");
  expect(await shell(world, user, process.execPath, "consumer.js")).toBe("Double,Shout 42 HI\n");
});

test("a new state folder starts from the build's code caches, and makes its own where those do not fit", async () => {
  const world = createWorld({ model: await startModel(() => says("Done.")), files: { "tasks.jsonl": '"Work"\n' } });
  const RUNTIME_HOME = join(world.root, "new");
  const batch = async (env = {}) => {
    expect((await world.run(["batch", "tasks.jsonl", "--fresh"], { env: { RUNTIME_HOME, ...env } })).status).toBe(0);
    return readdirSync(RUNTIME_HOME, { recursive: true }).filter((name) => /^cache\/(cli|worker)/.test(name));
  };
  expect(await batch()).toEqual([]);
  expect(await batch({ NODE_OPTIONS: "--stack-trace-limit=20" })).toHaveLength(2);
});
