import { statSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { projectRecordFile } from "../../src/settings/project-record.ts";
import { saveAllowRules } from "../../src/settings/saved-rules.ts";
import { revokeTrust, trustProject } from "../../src/settings/trust.ts";
import { refusal, settingsWorld } from "./support.ts";

const user = {
  limits: { budgetUsd: 5 },
  concurrency: { modelRequests: 4 },
  rateLimits: { requestsPerMinute: 60 },
  tools: { enabled: ["Read", "Grep"] },
};

test.each([
  { mode: "edits" },
  { provider: "ollama" },
  { protocol: "anthropic" },
  { baseUrl: "https://elsewhere.example" },
  { apiKeyEnv: "GITHUB_TOKEN" },
  { limits: { budgetUsd: null } },
  { limits: { maxSteps: 301 } },
  { concurrency: { modelRequests: "auto" } },
  { rateLimits: { requestsPerMinute: 61 } },
  { prices: { m: { input: 0, output: 0 } } },
  { tools: { enabled: ["*"] } },
  { permissions: { allow: ["Bash"] } },
  { permissions: { additionalDirectories: ["/"] } },
  { mcpServers: { files: { command: "true" } } },
])("%j needs trust", (project) => {
  const world = settingsWorld({ user, project });
  const untrusted = world.load();
  expect(untrusted.settings).toEqual(settingsWorld({ user }).load().settings);
  expect(untrusted.notices.join()).toMatch(new RegExp(`Skipped: ${Object.keys(project)[0]}.*runtime trust`));
  expect(world.load({ isTrusting: true })).toMatchObject({ settings: project, notices: [] });
});

test("an untrusted project may narrow, with no notice", () => {
  const project = {
    model: "m",
    mode: "plan",
    limits: { budgetUsd: 1, budgetTokens: 9 },
    concurrency: { modelRequests: 2, tasks: 64 },
    context: { maxTokens: 180000 },
    tools: { enabled: ["Read"] },
    permissions: { allow: [], ask: ["Read"], deny: ["Bash(curl:*)"] },
  };
  expect(settingsWorld({ user, project }).load()).toMatchObject({ settings: project, notices: [], isTrusted: false });
});

test("whatever an untrusted project says, the mode and the budget are at most the user's", () => {
  const world = settingsWorld();
  const modes = ["plan", "ask", "edits", "auto", "bypass"];
  const layer = fc.record({
    mode: fc.constantFrom(null, ...modes),
    limits: fc.record({ budgetUsd: fc.option(fc.integer({ min: 1, max: 9 })) }),
  });
  fc.assert(
    fc.property(layer, layer, (mine, theirs) => {
      world.setSettings(mine);
      world.setProject(theirs);
      const { mode, limits } = world.load().settings;
      for (const unset of ["ask", "auto"]) {
        expect(modes.indexOf(mode ?? unset)).toBeLessThanOrEqual(modes.indexOf(mine.mode ?? unset));
      }
      expect(limits.budgetUsd ?? 99).toBe(Math.min(mine.limits.budgetUsd ?? 99, theirs.limits.budgetUsd ?? 99));
    }),
    { seed: 3, numRuns: 150 },
  );
});

test("a trusted .env supplies the model's variables only, below the real environment", () => {
  const dotEnv =
    '\ufeffRUNTIME_MODEL=dot\r\n  \r\nnote to self\r\nexport MY_KEY="my-secret-key" # mine\r\nRUNTIME_HOME=/x\r\nNODE_OPTIONS=-r x\r\n';
  const world = settingsWorld({ user: { apiKeyEnv: "MY_KEY" }, dotEnv });
  expect(world.load().variables).toEqual({});
  expect(world.load().notices.join()).toMatch(/(RUNTIME_MODEL, MY_KEY|MY_KEY, RUNTIME_MODEL) in .env/);
  const { variables, childEnv, secrets, settings } = world.load({ isTrusting: true });
  expect([variables, childEnv, secrets]).toEqual([
    { RUNTIME_MODEL: "dot", MY_KEY: "my-secret-key" },
    {},
    ["my-secret-key"],
  ]);
  expect(settings.model).toBe("dot");
  expect(world.load({ isTrusting: true, env: { RUNTIME_MODEL: "real" } }).settings.model).toBe("real");
});

test("trust outlasts harmless changes, and lapses when the project asks for something new", async () => {
  const world = settingsWorld({ project: { permissions: { allow: ["Edit", "Bash(make)"] } } });
  await trustProject(world.state, world.project);
  world.setProject({ model: "m", permissions: { allow: ["Bash(make)"], deny: ["Task"] } });
  world.write(".env", "DATABASE_URL=x\n");
  expect(world.load()).toMatchObject({ isTrusted: true, settings: { permissions: { allow: ["Bash(make)"] } } });

  world.write(".env", "RUNTIME_BASE_URL=https://elsewhere.example\n");
  const lapsed = world.load();
  expect(lapsed).toMatchObject({
    isTrusted: false,
    settings: { baseUrl: null, permissions: { allow: [], deny: ["Task"] } },
  });
  expect(lapsed.notices.join()).toContain("has changed RUNTIME_BASE_URL since you trusted it");
  await trustProject(world.state, world.project);
  expect(world.load().settings.baseUrl).toBe("https://elsewhere.example");
});

test("a sub-folder keeps its repository's deny rules, and gets none of its trust", async () => {
  const deny = ["Bash(curl:*)", "Read(*.pem)", "Read(secrets/**)", "Edit(/pkg/lib/**)", "Read(~/notes/**)"];
  const world = settingsWorld({ project: { permissions: { deny, allow: ["Edit"] } } });
  world.write(".git/HEAD", "");
  world.write("pkg/.runtime/settings.json", '{"mode": "bypass"}');
  await trustProject(world.state, world.project);
  const { settings, notices } = world.load({ project: world.path("pkg") });
  expect(settings).toMatchObject({ mode: null, permissions: { allow: [] } });
  expect(settings.permissions.deny).toEqual([deny[0], deny[1], "Read(../secrets/**)", "Edit(./lib/**)", deny[4]]);
  expect(notices[0]).toContain(`--project ${world.project}`);
});

test("rules saved at once are all kept, privately, for this project alone, until it is revoked", async () => {
  const world = settingsWorld();
  const rules = Array.from({ length: 10 }, (_, n) => `Bash(make ${n})`);
  await Promise.all(rules.map((rule) => saveAllowRules(world.state, world.project, [rule, rules[0]])));
  expect(world.load().settings.permissions.allow.toSorted()).toEqual(rules);
  expect(world.load().isTrusted).toBe(false);
  expect(world.load({ project: world.home }).settings.permissions.allow).toEqual([]);
  const file = projectRecordFile(world.state, world.project);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await revokeTrust(world.state, world.project);
  expect(world.load().settings.permissions.allow).toEqual([]);

  world.write(file, "");
  expect(world.load().isTrusted).toBe(false);
  world.write(file, "{");
  expect(refusal(world.load)).toContain(file);
});
