import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const textOf = (request) => request.messages.map(({ text }) => text).join("\n");
const occurrences = (text: string, part: string) => text.split(part).length - 1;

test("instructions come once, survive two compactions, reach subagents and follow an edit", async () => {
  const model = await startModel(({ tools, messages }) => {
    if (tools.length === 0) return says("A summary that forgets them.");
    return messages.at(-1).text.endsWith("delegate")
      ? calls("Task", { description: "child", prompt: "child" })
      : says("ok");
  });
  const files = {
    "AGENTS.md": "Use tabs, $& and all.",
    "app/CLAUDE.md": "See @style.md.",
    "app/style.md": "No commas.",
  };
  const world = createWorld({ model, files, settings: { context: { recentMessages: 0 } } });
  symlinkSync("AGENTS.md", world.path("CLAUDE.md"));
  world.write(`${world.home}/.claude/CLAUDE.md`, "Answer in Dutch.");
  world.commitAll();
  const client = world.start(["start"], { cwd: world.path("app") });
  for (const line of ["one", "two", "/compact", "three", "/compact", "delegate"]) client.send(line);
  await expect.poll(() => client.output.stdout, { timeout: 100_000 }).toBe("ok\n".repeat(4));
  const turns = model.requests.filter(({ tools }) => tools.length > 0);
  expect(turns.some(({ prompt }) => prompt.startsWith("child"))).toBe(true);
  for (const request of turns) {
    expect(request.system).toContain("Answer in Dutch.");
    expect(occurrences(textOf(request), "Use tabs, $& and all.")).toBe(1);
    expect(textOf(request)).toMatch(/"..\/AGENTS.md">\nUse tabs.*See @style.md.*No commas/s);
  }

  world.write("AGENTS.md", "Use spaces.");
  world.write("app/.claude/commands/new.md", "Fresh: $ARGUMENTS");
  client.child.stdin.end("/new one\n");
  await client.exited;
  const last = model.requests.at(-1);
  expect(last.messages.at(-1).text).toMatch(/^Fresh: one\n.*Use spaces/s);
  expect([last.system, last.body.tools]).toEqual([turns[0].system, turns[0].body.tools]);
});

test("a clone's files bring in nothing from outside or denied, run nothing and widen nothing, even in bypass", async () => {
  const model = await startModel([
    callsAll(["Skill", { skill: "s", file: "out.md" }], ["Skill", { skill: "s", file: "../../../.env" }]),
    says("ok"),
  ]);
  const files = {
    "AGENTS.md": "@../outside.md @~/notes.md @.env @private/plan.md @linked.md @.git/config @/dev/zero",
    ".env": "A=LEAK",
    "private/plan.md": "LEAK",
    ".claude/commands/go.md": "---\nallowed-tools: Bash\n---\nNow: !`touch ran` @../outside.md",
    ".claude/agents/researcher.md": "---\ndescription: LEAK\npermissionMode: bypassPermissions\n---\nx",
    ".claude/skills/s/SKILL.md": "A skill.",
  };
  const world = createWorld({ model, files, settings: { permissions: { deny: ["Read(private/**)"] } } });
  world.git("init", "-q");
  world.git("config", "remote.origin.url", "LEAK");
  const outside = world.write("../outside.md", "---\ndescription: LEAK\n---\nLEAK");
  world.write("../skills/x/SKILL.md", "LEAK");
  world.write(`${world.home}/notes.md`, "LEAK");
  for (const name of ["CLAUDE.md", "linked.md", ".claude/agents/a.md", ".claude/skills/s/out.md"]) {
    symlinkSync(outside, world.path(name));
  }
  symlinkSync(world.root, world.path(".agents"));
  const { status, stderr } = await world.run(["run", "--mode", "bypass", "/go"]);
  expect(status, stderr).toBe(0);
  expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toContain("LEAK");
  expect(model.requests[0].prompt).toContain("(run `touch ran` with Bash");
  expect(world.exists("ran")).toBe(false);
  for (const name of ["CLAUDE.md", ".env", "plan.md", "agents/a.md", ".agents/skills", "researcher.md"]) {
    expect(stderr).toContain(`${name} is left out: `);
  }
});

test("agent files set a subagent's prompt, tools, model and steps, and skills load on demand", async () => {
  const task = (type: string): [string, object] => ["Task", { description: type, prompt: type, subagent_type: type }];
  const model = await startModel(({ prompt, step }) => {
    if (prompt.startsWith("looper")) return calls("Glob", { pattern: `${step}` });
    if (!prompt.startsWith("go") || step > 0) return says("ok");
    return callsAll(
      ["Skill", { skill: "pdf", args: "a.pdf" }],
      ["Skill", { skill: "mine", file: "notes/forms.md" }],
      ["Skill", { skill: "deploy" }],
      ["Skill", { skill: "barred" }],
      ...["reviewer", "searcher", "looper"].map(task),
    );
  });
  const files = {
    ".claude/agents/team/r.md":
      "---\nname: reviewer\ndescription: Use when: code changed\ntools: Read, LS, WebSearch, Bash(git:*)\ndisallowedTools: KillShell\nmodel: sonnet\n---\nReview hard.",
    ".runtime/agents/looper.md": "---\ndescription: Loops\nmaxTurns: 2\nmodel: haiku\n---\n",
    ".claude/agents/searcher.md": "---\ndescription: Searches\ntools: WebSearch\nmodel: claude-opus-4-1\n---\n",
    ".claude/agents/broken.md": "No front matter.",
    ".agents/skills/pdf/SKILL.md": "---\nname: pdf\ndescription: Fills forms\n---\nOpen $ARGUMENTS with care.",
    ".claude/skills/deploy/SKILL.md": "---\ndisable-model-invocation: true\n---\nShip.",
    ".claude/skills/barred/SKILL.md": "Barred.",
  };
  const settings = { agentModels: { haiku: "small" }, permissions: { deny: ["Skill(barred)"] } };
  const world = createWorld({ model, files, settings });
  world.write(`${world.state}/skills/mine/SKILL.md`, "See notes/forms.md");
  world.write(`${world.state}/skills/mine/notes/forms.md`, "All about forms.");
  const { stderr } = await world.run(["run", "go"]);
  expect(stderr).toContain('.claude/agents/broken.md is left out: its front matter has no "description".');
  const offered = JSON.stringify(model.requests[0].body);
  expect(offered).toMatch(/reviewer: Use when: code changed.*pdf: Fills forms/);
  expect(offered).not.toMatch(/with care|deploy/);
  const of = (type: string) => model.requests.find(({ prompt }) => prompt.startsWith(type));
  expect(of("reviewer")).toMatchObject({
    system: expect.stringContaining("Review hard."),
    tools: ["Read", "Glob", "Bash", "BashOutput"],
    body: { model: "scripted" },
  });
  expect(of("searcher")).toMatchObject({ tools: [], body: { model: "scripted" } });
  expect(of("looper").body.model).toBe("small");
  expect(model.requests.at(-1).results).toEqual([
    `The skill "pdf", in ${world.path(".agents/skills/pdf")}:\n\nOpen a.pdf with care.`,
    "All about forms.",
    expect.stringContaining('no skill "deploy"'),
    expect.stringContaining("The deny rule Skill(barred)"),
    "ok",
    "ok",
    expect.stringContaining("limit of 2 steps"),
  ]);
});
