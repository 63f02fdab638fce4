import { readdirSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { PROJECT_FILE, settingsWorld } from "./support.ts";

test("config show gives each value's source and no key, and get prints one value", async () => {
  const world = settingsWorld({ user: { permissions: { deny: ["Task"] } }, project: { limits: { maxSteps: 7 } } });
  const env = { TAOTOKEN_API_KEY: "tao-secret-key", RUNTIME_MODEL: "m" };
  const [text, json, one, typo] = await Promise.all([
    world.run(["config", "show", "--allow", "Bash(login tao-secret-key)"], { env }),
    world.json(["config", "show", "--deny", "Bash"], { env }),
    world.run(["config", "get", "baseUrl"], { env }),
    world.run(["config", "get", "limits.maxStep"]),
  ]);
  expect(text.stdout).toMatch(/^limits.maxSteps = 7 +\S+project\/.runtime\/settings.json$/m);
  expect(text.stdout).toContain("Bash(login [redacted key])");
  expect(json.settings.permissions.deny).toEqual(["Task", "Bash"]);
  expect(json.sources).toMatchObject({
    model: ["RUNTIME_MODEL"],
    protocol: ["preset taotoken"],
    "permissions.deny": [world.userFile, "flags"],
    "concurrency.tasks": ["default"],
  });
  expect(one.stdout).toBe("https://taotoken.net/api\n");
  expect(typo).toMatchObject({ status: 2, stderr: expect.stringContaining('Did you mean "limits.maxSteps"') });
});

test("ten config sets at once lose no update, rule or comment", async () => {
  const world = settingsWorld();
  world.write(world.userFile, '{\n  // Never this.\n  "permissions": { "deny": ["Bash(curl:*)"] }\n}\n');
  const rules = [1, 2, 3, 4, 5, 6].map((n) => `Bash(deploy ${n})`);
  const changes = [
    ["model", "4"],
    ["concurrency.tasks", "4"],
    ["context.autoCompact", "false"],
    ["prices.gpt-4.1", '{"input":1,"output":2}'],
    ...rules.map((rule) => ["permissions.deny", rule]),
  ];
  const results = await Promise.all(changes.map((change) => world.run(["config", "set", ...change])));
  expect(results.map(({ status, stderr }) => [status, stderr])).toEqual(changes.map(() => [0, ""]));
  const { settings } = world.load();
  expect(settings).toMatchObject({
    model: "4",
    concurrency: { tasks: 4 },
    context: { autoCompact: false },
    prices: { "gpt-4.1": { input: 1, output: 2 } },
  });
  expect(settings.permissions.deny.toSorted()).toEqual(["Bash(curl:*)", ...rules]);
  expect(world.read(world.userFile)).toContain("// Never this.");
  expect(statSync(world.userFile).mode & 0o777).toBe(0o600);
});

test.each([
  ['{"model": "m" "mode": "ask"}', "model", "n", /settings.json:1:15/],
  ["{}", "concurrency.tasks", "many", /bad value for concurrency.tasks/],
  ["{}", "permissions.deny", "Bash(rm", /Bash\(rm/],
])("config set changes nothing in %s given %s %s", async (before, key, value, expected) => {
  const world = settingsWorld();
  world.write(world.userFile, before);
  expect(await world.run(["config", "set", key, value])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(expected),
  });
  expect(world.read(world.userFile)).toBe(before);
});

test("trust shows what it turns on, writes nothing in the project, and can be revoked", async () => {
  const world = settingsWorld({ project: { mode: "edits" }, dotEnv: "OPENAI_API_KEY=sk-from-dot-env\n" });
  const before = await world.run(["config", "get", "mode"]);
  expect(before).toMatchObject({
    stdout: "null\n",
    stderr: expect.stringContaining(`Skipped: mode in ${PROJECT_FILE}`),
  });

  const { stdout } = await world.run(["trust"]);
  expect(stdout).toContain('mode = "edits"');
  expect(stdout).toContain('OPENAI_API_KEY = "[key]"');
  expect(world.load()).toMatchObject({ isTrusted: true, settings: { mode: "edits" } });
  expect(readdirSync(world.project, { recursive: true }).toSorted()).toEqual([".env", ".runtime", PROJECT_FILE]);

  expect(await world.json(["trust", "--revoke"])).toMatchObject({ isTrusted: false });
  expect(world.load().settings.mode).toBe(null);
});
