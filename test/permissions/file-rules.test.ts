import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkRule, parseRule } from "../../src/settings/rule-syntax.ts";
import { createGate } from "./gate.ts";

const decide = async (policy, kind: string, path: string) =>
  (await policy.judge({ read: "Read", write: "Write", search: "Grep" }[kind], { kind, path })).decision;

test("well-formed rules pass, and each malformed one is explained", () => {
  const good = [
    "Read",
    "Write(src/**)",
    "Bash(*)",
    "Bash(echo (a))",
    "Task(researcher)",
    "mcp__db",
    "mcp__db__*",
    "WebFetch(domain:*.example.com)",
    "my_tool",
  ];
  expect(good.filter(checkRule)).toEqual([]);
  const bad = [
    "",
    "Bash(rm",
    "Bash()",
    "bash(rm:*)",
    "Bash(:*)",
    "Bash(git:* push)",
    "Bash (ls)",
    "Raed(x)",
    "mcp__db(x)",
    "WebFetch(example.com)",
    "Read(!x)",
    "Read, Edit",
  ];
  expect(bad.filter((rule) => !checkRule(rule))).toEqual([]);
  expect(() => createGate().policyWith({ deny: ["Bash(rm"] })).toThrow(/"Bash\(rm" is malformed/);
});

test.each([
  //         read     outside  .env     write    outside  .git
  ["ask", "allow ask ask ask ask ask"],
  ["edits", "allow ask ask allow ask ask"],
  ["auto", "allow ask ask allow ask ask"],
  ["plan", "allow ask ask deny deny deny"],
  ["bypass", "allow allow allow allow allow allow"],
])("%s mode decides reads and writes as %s", async (mode, expected) => {
  const { world, policyWith } = createGate();
  const policy = policyWith({ mode, deny: ["Read(key)"] });
  const calls = [
    ["read", "a"],
    ["read", "../a"],
    ["read", ".env"],
    ["write", "a"],
    ["write", "../a"],
    ["write", ".git/config"],
  ];
  expect((await Promise.all(calls.map(([kind, path]) => decide(policy, kind, world.path(path))))).join(" ")).toBe(
    expected,
  );
  expect(await decide(policy, "read", world.path("key"))).toBe("deny");
  expect(await decide(policy.readOnly().at(world.project), "write", world.path("a"))).toBe("deny");
});

test("path patterns follow gitignore, from the root, the home folder or the top", async () => {
  const { world, policyWith } = createGate({ "secrets/a": "" });
  const cases = [
    ["key.txt", ["key.txt", "a/b/KEY.txt", "../key.txt"], ["key.txt2"]],
    ["./key.txt", ["key.txt"], ["a/key.txt"]],
    ["/key.txt", ["key.txt"], ["a/key.txt"]],
    ["secrets/**", ["secrets", "secrets/a/b"], ["a/secrets/b", "secrets2"]],
    ["*.pem", ["a/b.pem"], ["a/pem"]],
    ["~/notes/**", ["../home/notes/a"], ["notes/a"]],
    [`/${world.root}/x/*.db`, ["../x/a.db"], ["x/a.db"]],
    ["../common", ["../common/a"], ["common/a"]],
  ] as const;
  for (const [pattern, covered, others] of cases) {
    const policy = policyWith({ mode: "bypass", deny: [`Read(${pattern})`] });
    for (const path of covered)
      expect([pattern, path, await decide(policy, "search", world.path(path))]).toEqual([pattern, path, "deny"]);
    expect(others.filter((path) => policy.hides(world.path(path)))).toEqual([]);
  }
});

test("a link is judged by where it leads, even where nothing is yet", async () => {
  const { world, policyWith } = createGate({ "secrets.txt": "", "src/a": "" });
  symlinkSync("secrets.txt", world.path("alias"));
  symlinkSync("../../new", world.path("src/dangling"));
  symlinkSync("loop", world.path("loop"));
  const policy = policyWith({ allow: ["Edit(src/**)"], deny: ["Read(secrets.txt)"] });
  expect(await decide(policy, "read", world.path("alias"))).toBe("deny");
  expect(await decide(policy, "write", world.path("src/new/b"))).toBe("allow");
  expect(await decide(policy, "write", world.path("src/dangling"))).toBe("ask");
  expect(await decide(policy, "write", world.path("loop"))).toBe("ask");
});

test("broad allow rules open neither protected nor secret files", async () => {
  const { world, policyWith } = createGate();
  const policy = policyWith({ mode: "edits", allow: ["Read", "Write", "Edit(.claude/**)", "Read(.env.test)"] });
  const secret = [".env", "app/.env.local", ".ENV", join(world.state, "settings.json"), "../home/.ssh/id_ed25519"];
  for (const path of secret)
    expect([path, await decide(policy, "read", world.path(path)), policy.hides(world.path(path))]).toEqual([
      path,
      "ask",
      true,
    ]);
  for (const path of [
    ...secret,
    ".runtime/settings.json",
    ".claude/agents/a.md",
    ".mcp.json",
    "app/.git/hooks/x",
    "custom.json",
    "../home/.bashrc",
  ]) {
    expect(await policy.judge("Write", { kind: "write", path: world.path(path) }), path).toMatchObject({
      decision: "ask",
      rules: [],
    });
  }
  for (const path of [".env.example", ".env.test", ".env/bin/python", ".git/HEAD", "../a"])
    expect(await decide(policy, "read", world.path(path)), path).toBe("allow");
  expect(await decide(policyWith({ mode: "bypass" }), "read", "/proc/self/environ")).toBe("deny");
});

test("tasks, fetches and MCP tools are judged by name", async () => {
  const policy = createGate().policyWith({
    allow: ["mcp__docs", "mcp__db__read.rows", "WebFetch(domain:*.example.com)"],
    ask: ["Task(general-purpose)"],
    deny: ["mcp__docs__wipe", "WebFetch(domain:bad.example.com)", "TodoRead"],
  });
  const external = { kind: "external", isReadOnly: false };
  const cases = [
    ["mcp__docs__find", external, "allow"],
    ["mcp__docs__wipe", external, "deny"],
    ["mcp__docs2__find", external, "ask"],
    ["mcp__db__read_rows", { ...external, origin: { server: "db", tool: "read.rows" } }, "allow"],
    ["mcp__db__read_rows", { ...external, origin: { server: "db", tool: "read_rows" } }, "ask"],
    ["Task", { kind: "task", agentType: "researcher" }, "allow"],
    ["Task", { kind: "task", agentType: "general-purpose" }, "ask"],
    ["WebFetch", { kind: "fetch", url: "https://www.example.com/a" }, "allow"],
    ["WebFetch", { kind: "fetch", url: "https://BAD.example.com./a" }, "deny"],
    ["WebFetch", { kind: "fetch", url: "https://www.example.com@other.test/" }, "ask"],
    ["TodoWrite", { kind: "own" }, "allow"],
    ["TodoRead", { kind: "own" }, "deny"],
  ];
  for (const [tool, access, decision] of cases)
    expect((await policy.judge(tool, access)).decision, JSON.stringify([tool, access])).toBe(decision);
  expect((await policy.readOnly().judge("mcp__docs__find", external)).decision).toBe("deny");
});

test("a task has its repository's rules, and stays out of the checkout and the rest of the state folder", async () => {
  const { world, policyWith, judge } = createGate({ "app/a": "", "secrets/key": "" });
  world.commitAll();
  const [first, second] = ["1", "2"].map((name) => join(world.state, "worktrees", name));
  for (const path of [first, second]) world.git("worktree", "add", "-q", "--detach", path);
  const at = (policy, root: string) => policy.at(root, { checkout: world.project, gitFolder: world.path(".git") });

  const policy = at(policyWith({ mode: "bypass", deny: ["Read(secrets/**)"] }), join(first, "app"));
  expect(await decide(policy, "write", join(first, "app/b"))).toBe("allow");
  expect(await decide(policy, "write", world.path("app/b"))).toBe("deny");
  for (const path of [join(first, "secrets/key"), world.path("secrets/key"), join(second, "app/a")])
    expect(await decide(policy, "read", path)).toBe("deny");
  for (const command of [
    `echo > ${world.project}/b`,
    `cp a ${world.project}/b`,
    `cd ${world.project} && make`,
    `git -C ${world.project} commit`,
    `cd ${world.project} && git stash`,
  ]) {
    expect((await judge(policy, command, first)).decision, command).toBe("deny");
  }

  const asking = policyWith();
  const verdicts = await Promise.all(
    [first, second].map((root) => judge(at(asking, root), `node ${root}/x.js > ${root}/app/log`, root)),
  );
  expect(verdicts[0]).toMatchObject({ decision: "ask", rules: ["Edit(app/log)", "Bash(node <root>/x.js)"] });
  expect(verdicts[1].rules).toEqual(verdicts[0].rules);
});

test("any text is refused as a rule, or read with its whole pattern", () => {
  const pattern = fc.string({ unit: fc.constantFrom("a", "(", ")", " ", "*", ":", "/", "\n", "字"), maxLength: 8 });
  fc.assert(
    fc.property(fc.constantFrom("Bash", "Read", "Task", "bash", "Nope"), pattern, (tool, inner) => {
      const text = ` ${tool}(${inner}) `;
      if (checkRule(text)) expect(() => parseRule(text)).toThrow(/malformed/);
      else expect({ pattern: "*", ...parseRule(text) }).toEqual({ text, tool, pattern: inner.trim() });
    }),
    { seed: 1, numRuns: 500 },
  );
});
