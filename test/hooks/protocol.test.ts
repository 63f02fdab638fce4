import fc from "fast-check";
import { expect, test } from "vitest";
import { combined, replyOf } from "../../src/hooks/reply.ts";
import { selectHooks } from "../../src/hooks/select.ts";
import { isMatchedBy } from "../../src/settings/hook-settings.ts";
import { refusal, settingsWorld } from "../settings/support.ts";

const SEEDED = { seed: 7, numRuns: 500 };
const ended = (exitCode: number, output: unknown, stderr = "") => {
  const stdout = typeof output === "string" ? output : JSON.stringify(output);
  return { exitCode, stdout, stderr, timedOut: false, omittedBytes: 0 };
};
const decides = (permissionDecision: unknown) => ({ hookSpecificOutput: { permissionDecision } });
const hook = (more = {}) => ({ type: "command", command: "true", ...more });

test.each([
  ["Edit|Write", "Write", true],
  ["Edit, Write", "Write", true],
  ["Write", "TodoWrite", false],
  ["mcp__a__.*", "mcp__a__b", true],
  ["Edit.*", "NotebookEdit", true],
  ["reviewer", "code-reviewer", false],
  ["*", "Bash", true],
])("the matcher %j on %s is %s", (matcher, name, expected) => {
  expect(isMatchedBy(matcher, name)).toBe(expected);
});

test.each([
  ["CI=1 git push", true],
  ["npm test && git push origin", true],
  ["git status", false],
  ["echo 'git push'", false],
])("a hook with the condition Bash(git push *) on %j runs: %s", (command, runs) => {
  const hooks = { PreToolUse: [{ hooks: [hook({ if: "Bash(git push *)" })] }] };
  const subject = { name: "Bash", access: { kind: "command", command, cwd: "/" } };
  expect(selectHooks(hooks, "PreToolUse", subject, { root: "/", env: {} }).length > 0).toBe(runs);
});

test.each([
  [ended(2, decides("allow"), "no\n"), { decision: "block", reason: "no" }],
  [ended(2, { decision: "block", reason: "json" }, "stderr"), { decision: "block", reason: "json" }],
  [ended(1, decides("deny")), { decision: "block" }],
  [ended(0, { decision: "approve" }), { decision: "allow" }],
  [ended(0, decides("ask")), { decision: "ask" }],
  [ended(0, decides("defer")), { decision: "ask", reason: 'It answered "defer", not allow, deny or ask.' }],
  [ended(0, { continue: false, stopReason: "enough" }), { halt: "enough" }],
  [ended(0, { hookSpecificOutput: { updatedToolOutput: { stdout: "" } } }), { output: "" }],
  [ended(0, "checked"), {}],
  [ended(0, '{"decision": '), { failure: "its output is not valid JSON" }],
  [ended(1, "", "oops"), { failure: "exit code 1: oops" }],
])("%j means %j", (result, reply) => {
  expect(replyOf(result, "PreToolUse")).toEqual(reply);
});

test("a denial stands, whatever else that hook or any other prints", () => {
  const keys = fc.constantFrom("decision", "reason", "continue", "systemMessage", "hookSpecificOutput");
  const json = fc.dictionary(keys, fc.oneof(fc.jsonValue(), fc.constantFrom("approve", decides("allow"))));
  const others = fc.array(fc.tuple(fc.nat(3), fc.oneof(json, fc.string())));
  fc.assert(
    fc.property(json, fc.boolean(), others, fc.nat(), (rest, isByCode, more, at) => {
      const results = more.map(([code, output]) => ended(code, output));
      results.splice(at % 3, 0, isByCode ? ended(2, rest) : ended(0, { ...rest, ...decides("deny") }));
      return combined(results.map((result) => replyOf(result, "PreToolUse"))).decision === "block";
    }),
    SEEDED,
  );
});

test("Claude Code's files add to ours, and what we lack is named and left out", () => {
  const world = settingsWorld({ user: { hooks: { Stop: [{ hooks: [hook({ command: "mine" })] }] } } });
  const write = (name: string, value: object) => world.write(`.claude/${name}.json`, JSON.stringify(value));
  write("settings", {
    statusLine: {},
    permissions: { defaultMode: "acceptEdits", allow: ["Bash(ls:*)", "Bash(a:* b)"], deny: ["PowerShell(rm *)"], x: 1 },
    hooks: { Stop: [{ note: "", hooks: [hook({ once: true }), { type: "prompt", prompt: "" }] }], SessionEnd: [{}] },
  });
  const { settings, notices } = world.load({ isTrusting: true });
  expect(settings).toMatchObject({ mode: "edits", permissions: { allow: ["Bash(ls:*)"], deny: [] } });
  expect(settings.hooks).toEqual({ Stop: [{ hooks: [hook({ command: "mine" })] }, { hooks: [hook()] }] });
  expect(notices).toEqual([expect.stringMatching(/Bash\(a:\* b\).*PowerShell.*type prompt, SessionEnd hooks/)]);
  expect(world.load().settings).toMatchObject({ mode: null, permissions: { allow: [] }, hooks: { Stop: [{}] } });

  write("settings.local", { disableAllHooks: true, permissions: { deny: ["Read(./a/b)"] } });
  expect(world.load({ isTrusting: true }).settings.hooks.Stop).toHaveLength(1);
  world.write(".git/HEAD", "");
  expect(world.load({ project: world.path("a") }).settings.permissions.deny).toEqual(["Read(./b)"]);
  write("settings.local", { permissions: { deny: ["Bash(oops"] } });
  expect(() => world.load({ project: world.path("a") })).toThrow(/settings.local.json.*Bash\(oops.*malformed/);
});

test.each([
  [{ PreTooluse: [] }, 'Did you mean "hooks.PreToolUse"'],
  [{ Stop: [{ hooks: [hook({ timeout: "5" })] }] }, "hooks.Stop.0.hooks.0.timeout"],
  [{ Stop: [{ hooks: [hook({ timout: 5 })] }] }, "timout"],
  [{ PreToolUse: [{ matcher: "(", hooks: [] }] }, "regular expression"],
  [{ PreToolUse: [{ hooks: [hook({ if: "Bash(" })] }] }, "write a tool's name"],
])("our own settings refuse the hooks %j", (hooks, message) => {
  expect(refusal(settingsWorld({ user: { hooks } }).load)).toContain(message);
});

test("a hook for an event that we lack is refused with the list of events", () => {
  const world = settingsWorld({ project: { hooks: { Notification: [{ hooks: [hook()] }] } } });
  expect(refusal(() => world.load())).toContain("The events are SessionStart, ");
});
