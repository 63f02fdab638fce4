import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { Ajv } from "ajv";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { settingsSchemaText } from "../../scripts/settings-schema.ts";
import { Fault } from "../../src/core/fault.ts";
import { applyEntries } from "../../src/settings/entries.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { pathOf, setUserSetting } from "../../src/settings/set-setting.ts";
import { parseSettings } from "../../src/settings/settings-file.ts";
import { watchUserSettings } from "../../src/settings/watch.ts";
import { until } from "../support/world.ts";
import { PROJECT_FILE, refusal, settingsWorld } from "./support.ts";

test("later layers win, sections merge, and permission lists add up", () => {
  const deny = (rule) => ({ permissions: { deny: [rule] } });
  const world = settingsWorld({
    user: {
      model: "user",
      limits: { maxSteps: 50, maxDepth: 1 },
      tools: { enabled: ["Read", "Bash"] },
      ...deny("Edit"),
    },
    project: { model: "project", limits: { maxSteps: 40 }, tools: { enabled: ["Read"] }, ...deny("Task") },
  });
  const configFile = world.write("more.json", JSON.stringify({ model: "config", ...deny("Bash") }));
  const env = { RUNTIME_MODEL: "env" };
  const steps = [
    {},
    { configFile },
    { configFile, env },
    { configFile, env, flags: { model: "flag", ...deny("Grep") } },
  ];
  const all = steps.map((step) => world.load(step).settings);
  expect(all.map(({ model }) => model)).toEqual(["project", "config", "env", "flag"]);
  expect(all[3]).toMatchObject({
    limits: { maxSteps: 40, maxDepth: 1, taskSeconds: 3600 },
    tools: { enabled: ["Read"] },
    permissions: { deny: ["Edit", "Task", "Bash", "Grep"] },
  });
});

test.each([
  ['{\n  "modle": "x"\n}', /:2:3: there is no setting "modle". Did you mean "model"/],
  ['{"base_url": "x"}', /Did you mean "baseUrl"/],
  ['{"maxSteps": 3}', /Did you mean "limits.maxSteps"/],
  ['{"limits.maxSteps": 3}', /nested/],
  ['{"permissions": {"denny": []}}', /Did you mean "permissions.deny"/],
  ['{"prices": {"m": {"input": 1, "output": 1, "cachedinput": 1}}}', /Did you mean "prices.m.cachedInput"/],
  ['{"__proto__": {"mode": "bypass"}}', /no setting "__proto__"/],
  ['{"permissions": {"deny": "Bash"}}', /:1:18: bad value for permissions.deny: expected array/],
  ['{"permissions": {"deny": ["Read", 3]}}', /:1:35: bad value for permissions.deny.1/],
  ['{"permissions": null}', /bad value for permissions/],
  ['{"concurrency": {"tasks": 0}}', /concurrency.tasks/],
  ['{"provider": "opnai"}', /one of "openai"/],
  ['{"baseUrl": "localhost:8080"}', /starts with http/],
  ['{"permissions": {"deny": ["Bash"],\r\n"deny": []}}', /:2:1: "deny" is given twice/],
  ['{"model": "a" "mode": "ask"}', /:1:15: not valid JSON \(comma expected\)/],
  ['{"permissions": {"deny": ["Bash"', /not valid JSON/],
  ["[]", /must be an object/],
  [Buffer.from('\ufeff{"model": "a"}', "utf16le"), /not UTF-8/],
])("a broken file is refused with its place: %s", (text, expected) => {
  const world = settingsWorld();
  const file = world.write(PROJECT_FILE, text);
  const message = refusal(() => world.load({ flags: { model: "overrides" } }));
  expect(message).toContain(file);
  expect(message).toMatch(expected);
});

test("a key put where a name or an address belongs is not repeated in the error", () => {
  for (const user of [{ apiKeyEnv: "sk-ant-12345" }, { baseUrl: "https://me:sk-ant-12345@gateway.example" }]) {
    expect(refusal(settingsWorld({ user }).load)).not.toContain("sk-ant");
  }
});

test("other sources are named when they are wrong, missing or too big", () => {
  const world = settingsWorld();
  expect(refusal(() => world.load({ env: { RUNTIME_PROTOCOL: "grpc" } }))).toMatch(/^RUNTIME_PROTOCOL: /);
  expect(refusal(() => world.load({ flags: { mode: "yolo" } }))).toMatch(/^flags: bad value for mode/);
  expect(refusal(() => world.load({ configFile: world.path("no.json") }))).toMatch(/no.json does not exist/);
  world.write(PROJECT_FILE, "[".repeat(500_000));
  expect(refusal(world.load)).toMatch(/nested too deeply/);
  world.write(PROJECT_FILE, " ".repeat(2_000_000));
  expect(refusal(world.load)).toMatch(/at most 1 MiB/);
});

test("files load as people save them, and a folder called .env is left alone", () => {
  const world = settingsWorld();
  mkdirSync(world.path(".env"));
  world.write(world.userFile, "// nothing yet\n");
  world.write(PROJECT_FILE, '\ufeff{\r\n "$schema": "x", /* mine */ "model": "模型", // why\r\n}\r\n');
  expect(world.load()).toMatchObject({ settings: { model: "模型" }, notices: [] });
});

test("a .env as Windows saves it gives its variables, or in UTF-16 names the cause", () => {
  const modelFrom = (bytes) => {
    const world = settingsWorld({ dotEnv: bytes });
    const { settings, notices } = world.load({ isTrusting: true });
    return settings.model ?? notices.join();
  };
  expect(modelFrom('\ufeffRUNTIME_MODEL="a"\r\n')).toBe("a");
  expect(modelFrom(Buffer.from("# café\r\nexport RUNTIME_MODEL=a \r\n", "latin1"))).toBe("a");
  expect(modelFrom(Buffer.from("\ufeffRUNTIME_MODEL=a\r\n", "utf16le"))).toMatch(/\.env is not UTF-8 text/);
});

test("a .env that cannot be read is named, and the rest loads", () => {
  const world = settingsWorld({ dotEnv: "#".repeat(2_000_000) });
  expect(world.load().notices).toEqual([expect.stringMatching(/\.env: .*1 MiB\. Its variables are not used/)]);
});

test("a malformed rule is refused with the file that holds it", () => {
  const world = settingsWorld({ project: { permissions: { deny: ["Bash(rm"] } } });
  expect(refusal(world.load)).toContain(`${world.path(PROJECT_FILE)}: the rule "Bash(rm" in permissions.deny`);
});

test("in the home folder, the user's file is not read again as an untrusted project's", () => {
  const world = settingsWorld({ project: { permissions: { allow: ["Bash"] } } });
  const loaded = loadSettings(
    { project: world.project, env: {}, flags: {}, isTrusting: false },
    world.path(".runtime"),
  );
  expect(loaded).toMatchObject({ settings: { permissions: { allow: ["Bash"] } }, notices: [] });
});

test("keys are kept from child processes by name and by value, and other variables survive", () => {
  const world = settingsWorld({ user: { apiKeyEnv: "WORK_KEY" }, project: { apiKeyEnv: "PATH" } });
  const env = {
    WORK_KEY: "work-secret-1\n",
    OPENAI_API_KEY: "bin",
    HEADER: "Bearer work-secret-1",
    PATH: "/usr/local/bin",
  };
  const { childEnv, secrets } = world.load({ env });
  expect(childEnv).toEqual({ PATH: "/usr/local/bin" });
  expect(secrets).toEqual(["work-secret-1"]);
});

test("the user's file is followed through a break and its repair, also behind a link", async () => {
  const world = settingsWorld();
  const target = world.write("dotfiles/runtime.json", "{}");
  symlinkSync(target, world.userFile);
  const seen = [];
  onTestFinished(watchUserSettings(world.state, (result) => seen.push(result)));
  await setUserSetting(world.state, pathOf("concurrency.safeTools"), "3");
  await until(() => seen.at(-1)?.concurrency?.safeTools === 3);
  expect(readFileSync(target, "utf8")).toContain("safeTools");
  world.write(target, "{ broken");
  await until(() => seen.at(-1) instanceof Fault);
  world.write(target, "{}");
  await until(() => seen.at(-1)?.concurrency?.safeTools === 32);
});

test("the shipped JSON Schema is current (npm run schema), and takes a partial file", () => {
  const text = readFileSync("config/settings.schema.json", "utf8");
  expect(text).toBe(settingsSchemaText());
  const isValid = new Ajv({ strict: false }).compile(JSON.parse(text));
  expect(isValid(JSON.parse(readFileSync("config/default.json", "utf8")))).toBe(true);
  expect(isValid({ limits: { maxSteps: 3 } })).toBe(true);
  expect(isValid({ limits: { steps: 3 } })).toBe(false);
});

test("a damaged file is refused, or read exactly as JSON.parse reads it", () => {
  const good = JSON.stringify({ model: "m", limits: { maxSteps: 12 }, permissions: { deny: ["Bash(rm:*)", "Edit"] } });
  const damage = fc.tuple(
    fc.nat(good.length),
    fc.nat(4),
    fc.string({ unit: fc.constantFrom(...'{}[]":\\1a '), maxLength: 3 }),
  );
  fc.assert(
    fc.property(damage, ([at, cut, added]) => {
      const text = good.slice(0, at) + added + good.slice(at + cut);
      let entries: ReturnType<typeof parseSettings>;
      try {
        entries = parseSettings(text, "file");
      } catch (error) {
        return expect(error).toMatchObject({ code: "bad_settings", message: expect.stringMatching(/^file/) }) && true;
      }
      expect(applyEntries({}, entries)).toEqual(JSON.parse(text));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("any series of changes keeps every comment and every other value", async () => {
  const world = settingsWorld();
  const starts = [
    "// one\n/* two */ /* three */",
    '{ // one\r\n\t"model": "m", // two\r\n\t"permissions": { "deny": [\r\n"Edit", // three\r\n] },\r\n}',
    '\ufeff{"limits": { /* one */ }, "permissions": {"deny": ["Edit" /* two */]} // three\n}',
  ];
  const change = fc.oneof(
    fc.tuple(fc.constantFrom("model", "agentModels.coder"), fc.stringMatching(/^[a-z$&\\/"*]{2,8}-x$/)),
    fc.tuple(fc.constantFrom("limits.maxSteps", "concurrency.tasks"), fc.integer({ min: 1 })),
    fc.tuple(fc.constant("permissions.deny"), fc.constantFrom("Bash", "Read(a//b)")),
  );
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...starts), fc.array(change, { maxLength: 4 }), async (start, changes) => {
      world.write(world.userFile, start);
      let expected = world.load().settings;
      for (const [key, value] of changes) {
        await setUserSetting(world.state, pathOf(key), String(value));
        const entry = { path: pathOf(key), value: key === "permissions.deny" ? [value] : value, source: "" };
        expected = applyEntries(expected, [entry]);
      }
      expect(world.load().settings).toEqual(expected);
      expect(world.read(world.userFile).match(/\/[/*] (one|two|three)/g)).toHaveLength(3);
    }),
    { seed: 2, numRuns: 40 },
  );
});
