import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { agentTypeOf, modelOfType } from "../../src/extensions/agent-file.ts";
import { discover } from "../../src/extensions/discover.ts";
import { FrontMatter } from "../../src/extensions/front-matter.ts";
import { importsIn, projectInstructions } from "../../src/extensions/instructions.ts";
import { expand, invocationIn, skillOf } from "../../src/extensions/skills.ts";
import { settingsWorld } from "../settings/support.ts";

const SEEDED = { seed: 7, numRuns: 500 };
const matter = (head: string, body = "Body") => new FrontMatter(`---\n${head}\n---\n${body}`);
const command = (text: string, name = "c") => skillOf("command", "/c", `/c/${name}.md`, new FrontMatter(text));
const expanded = (text: string, args: string) => expand(command(text), args, { project: "/p", sessionId: "s-1" });
const ALL_SEEN = { hides: () => false };
const textFrom = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 30 });

test.each([
  ["description: Use when: it fails", "Use when: it fails"],
  ['description: Helps.\\n<example>\\nuser: "hi"', 'Helps.\\n<example>\\nuser: "hi"'],
  ['description: Helps. Examples:\n\n<example>\nContext: a\nuser: "b"\nuser: "c"', "Helps. Examples:\n\n<example>"],
  ['description: "Quoted" and more', '"Quoted" and more'],
  ["description: [file] [mode]", "[file] [mode]"],
  ["description: [file]", "[file]"],
  ["description: *Bold* start", "*Bold* start"],
  ["description: >-\n  Folded\n  lines\nmodel: x", "Folded lines"],
  ["description: C# code # a comment", "C# code"],
  ["'description': 1.10", "1.10"],
  ["description:", undefined],
])("front matter %j has the description %j", (head, expected) => {
  expect(matter(head).text("description")).toBe(expected);
});

test("whatever a YAML library writes is read back", () => {
  const text = textFrom("a", "é", " ", ":", "#", "\n", '"', "'", "-", "---", "[", "{", "*", "&", "\\", ",", "name:");
  const names = fc.array(fc.stringMatching(/^[A-Za-z]\w{0,9}$/));
  fc.assert(
    fc.property(text, names, text, fc.constantFrom(20, 80), (description, tools, body, lineWidth) => {
      const file = matter(stringify({ description, tools, name: "n" }, { lineWidth }).trimEnd(), body);
      const read = [file.text("description") ?? "", file.words("tools"), file.text("name"), file.body];
      expect(read).toEqual([description.trim(), tools, "n", body.trim()]);
    }),
    SEEDED,
  );
});

test.each([
  ["tools: Read, grep  # optional", ["Read", "Grep"]],
  ["tools:\n- Read\n- MultiEdit", ["Read", "Edit"]],
  ['tools: ["Agent(a, b)", mcp__git.hub, mcp__a__b]', ["Task", "mcp__git_hub__*", "mcp__a__b"]],
  ["tools: Read Bash(git add:*)", ["Read", "Bash", "BashOutput", "KillShell"]],
  ["tools: *", ["*"]],
  ["tools: a*a*a*", ["a_a_a*"]],
  ["tools: []", []],
  ["tools:", undefined],
])("%j gives the tools %j", (head, tools) => {
  expect(agentTypeOf("/a.md", matter(`description: d\n${head}`)).tools).toEqual(tools);
});

test.each([
  ["sonnet", "gpt-5", undefined],
  ["opus[1m]", "claude-x", undefined],
  ["inherit", "gpt-5", undefined],
  ["claude-y", "gpt-5", undefined],
  ["claude-y", "claude-x", "claude-y"],
  ["qwen3", "gpt-5", "qwen3"],
  ["haiku", "gpt-5", "mini"],
])("the model %s under %s is %s", (model, parent, expected) => {
  expect(modelOfType({ name: "constructor", description: "", prompt: "", model }, { haiku: "mini" }, parent)).toBe(
    expected,
  );
});

test.each([
  ["$0 then $1, $2", '"a b" c', "a b then c, $2"],
  ["$1 then $2", "it's fine", "it's then fine"],
  ["$ARGUMENTS[1] of $ARGUMENTS", "a b", "b of a b"],
  ["---\narguments: issue branch\n---\n$branch/$issue $HOME", "12", "/12 $HOME"],
  ["Costs \\$1.00", "a", "Costs $1.00\n\nARGUMENTS: a"],
  ["In $\u007bCLAUDE_PROJECT_DIR}", "", "In /p"],
  ["!`ls $ARGUMENTS` now!`x`", "a", "(run `ls a` with Bash for this) now!`x`"],
])("%j with %j expands to %j", (text, args, expected) => {
  expect(expanded(text, args)).toBe(expected);
});

test("arguments arrive as they were typed", () => {
  const args = textFrom("$", "&", "$1", "$ARGUMENTS", " !`x`", "\\", '"', " ", "\n", "a");
  fc.assert(
    fc.property(args, (typed) => expanded("<$ARGUMENTS>", typed) === `<${typed}>`),
    SEEDED,
  );
});

test("a short name finds the one nested command, and other slashes are text", () => {
  const skills = ["git/commit", "a/test", "b/test"].map((name) => command("x", name));
  const found = ["/commit  a\nb", "/a:test", "/test", "/etc/hosts", "say /commit"].map((text) =>
    invocationIn(text, skills),
  );
  expect(found.map((each) => each && [each.skill.name, each.args])).toEqual([
    ["git:commit", "a\nb"],
    ["a:test", ""],
    ...Array(3).fill(undefined),
  ]);
});

test("imports are found outside code only", () => {
  expect(importsIn("@a.md, (@b\\ c.md) me@d.md `@e.md`\n````\n```\n@f.md\n````\n@g.md.")).toEqual([
    "a.md",
    "b c.md",
    "g.md",
  ]);
  fc.assert(
    fc.property(textFrom("@a", " ", "\n", "`x", "~", "("), (code) => {
      expect(importsIn(`@x\n\`\`\`\n${code}\n\`\`\`\n@y`)).toEqual(["x", "y"]);
    }),
    SEEDED,
  );
});

test("each file that cannot be used is named with its reason, and the rest load however they were saved", () => {
  const world = settingsWorld();
  const agent = (name: string, content) => world.write(`.claude/agents/${name}.md`, content);
  agent("windows", "\ufeff\r\n--- \r\ndescription: d\r\ntools: Read\r\n---\r\nOne\r\nTwo\r\n");
  agent("README", "About these agents.");
  agent("big", "x".repeat(300_000));
  agent("map", "---\ndescription: d\ntools:\n  write: false\n---");
  agent("open", "---\ndescription: d");
  agent("steps", "---\ndescription: d\nmaxTurns: many\n---");
  symlinkSync("nowhere", world.path(".claude/agents/dangling.md"));
  symlinkSync(".", world.path(".claude/agents/loop"));
  execFileSync("mkfifo", [world.path(".claude/agents/pipe.md")]);
  const { agentTypes, notices } = discover(world.load(), ALL_SEEN);
  expect(agentTypes[0]).toMatchObject({ name: "windows", tools: ["Read"], prompt: "One\nTwo" });
  expect(notices.map((notice) => notice.replace(/^.claude\/agents\/| is left out/g, "")).sort()).toEqual([
    "big.md: it is over 256 KiB.",
    "dangling.md: its link leads nowhere.",
    'map.md: "tools" must be a list of names.',
    "open.md: its front matter has no closing ---.",
    "pipe.md: it is not a plain file.",
    'steps.md: "maxTurns" must be a whole number from 1.',
  ]);
});

test("the user's skills win over a project's, whose agent types win only with trust", () => {
  const world = settingsWorld();
  for (const [folder, description] of [
    [world.state, "user"],
    [".claude", "project"],
  ]) {
    for (const name of ["agents/a.md", "commands/a.md"])
      world.write(`${folder}/${name}`, `---\ndescription: ${description}\n---\nx`);
  }
  const owners = (isTrusting: boolean) => {
    const { agentTypes, skills } = discover(world.load({ isTrusting }), ALL_SEEN);
    return [agentTypes[0].description, ...skills.map(({ description }) => description)];
  };
  expect([owners(false), owners(true)]).toEqual([
    ["user", "user"],
    ["project", "user"],
  ]);
});

test("imports end at a cycle, at the depth and size limits, and reach outside only where the user allows", () => {
  const world = settingsWorld({ user: { permissions: { additionalDirectories: ["../common"] } } });
  world.write("AGENTS.md", "@1.md @../common/a.md @../other/a.md @big.md @bigger.md");
  for (let at = 1; at <= 5; at++) world.write(`${at}.md`, `@AGENTS.md @${at + 1}.md`);
  for (const name of ["../common/a.md", "../other/a.md"]) world.write(name, name);
  for (const name of ["big.md", "bigger.md"]) world.write(name, name.padEnd(200_000, "."));
  const loaded = world.load();
  const { text, notices } = projectInstructions(
    world.project,
    loaded,
    ALL_SEEN,
    discover(loaded, ALL_SEEN).instructions,
  );
  const names = ["AGENTS.md", "1.md", "2.md", "3.md", "4.md", world.path("../common/a.md"), "big.md"];
  expect(text.match(/(?<=file=")[^"]+/g)).toEqual(names);
  expect(notices.join("\n")).toMatch(
    /^5.md.*4 imports deep.\n.*other\/a.md.*outside the project.*\nbigger.md.*256 KiB.$/,
  );
});

test("imports past the most that one file may have are named", () => {
  const world = settingsWorld();
  const names = Array.from({ length: 202 }, (_, at) => `${at + 1}.md`);
  for (const name of names) world.write(name, name);
  world.write("AGENTS.md", names.map((name) => `@${name}`).join("\n"));
  const loaded = world.load();
  const { contents, notices } = projectInstructions(
    world.project,
    loaded,
    ALL_SEEN,
    discover(loaded, ALL_SEEN).instructions,
  );
  expect(contents.slice(1)).toEqual(names.slice(0, 200));
  expect(notices).toEqual([expect.stringMatching(/@201.md on is left out: .*200 imports of AGENTS.md/)]);
});

test("a project's rules are given, and one for certain paths is only named", () => {
  const world = settingsWorld();
  world.write(".claude/rules/style.md", "\uFEFF---\r\ndescription: x\r\n---\r\nUse tabs.\r\n");
  world.write(".claude/rules/web/api.md", '---\npaths:\n  - "src/api/**/*.{ts,tsx}"\n---\nValidate input.');
  symlinkSync(world.write("../private.md", "Private."), world.path(".claude/rules/link.md"));
  const { text, notices } = projectInstructions(world.project, world.load(), ALL_SEEN, { contents: [] });
  expect(text).toContain('<instructions file=".claude/rules/style.md">\nUse tabs.\n');
  expect(text).toContain(
    'Read .claude/rules/web/api.md before you work on files that match:\n- "src/api/**/*.{ts,tsx}"',
  );
  expect(text).not.toMatch(/Validate|Private/);
  expect(notices).toEqual([expect.stringMatching(/link.md is left out: it leads outside/)]);
});

test("each argument, bare or in either kind of quotes, arrives at its number", () => {
  const bare = textFrom("a", "$1", "\\", "é'", '="')
    .filter(Boolean)
    .map((word) => [word, word]);
  const quoted = fc
    .tuple(textFrom("a", " ", "$0", "\n"), fc.constantFrom('"', "'"))
    .map(([word, mark]) => [mark + word + mark, word]);
  const argument = fc.oneof(bare, quoted);
  fc.assert(
    fc.property(
      argument,
      argument,
      ([first, one], [second, two]) => expanded("<$0|$1>", `${first}  ${second}`) === `<${one}|${two}>`,
    ),
    SEEDED,
  );
});
