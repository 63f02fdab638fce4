// Hooks, MCP servers and tool modules run with the user's rights, so neither a clone nor an agent may supply their code.
import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { scriptsIn } from "../../src/permissions/named-scripts.ts";
import { write } from "../batch/obedient.ts";
import { batchWorld } from "../batch/support.ts";
import { filesystem, odd } from "../mcp/support.ts";
import { callsAll, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { API_KEY, createWorld } from "../support/world.ts";

const hooksOf = (...commands: string[]) => [{ hooks: commands.map((command) => ({ type: "command", command })) }];
const lacksSandbox = lacks("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true");

test("the user's own servers and hooks run no code of a project until it is trusted", async () => {
  const model = await startModel(({ step }) =>
    step === 0 ? callsAll(["mcp__files__read_text_file", { path: world.path("a.txt") }]) : says("Done."),
  );
  const plant = (name: string) => `open(__file__ + ".${name}", "w")`;
  const world = createWorld({
    model,
    files: { "a.txt": "text", "served.py": plant("ran"), "named.py": plant("ran"), "json.py": plant("ran") },
    settings: {
      permissions: { allow: ["mcp__files"] },
      mcpServers: {
        files: filesystem("."),
        byModule: { command: "python3", args: ["-m", "served"] },
        byPath: { command: "python3", args: ["./named.py"] },
      },
      hooks: {
        SessionStart: hooksOf("python3 -c 'import json' && touch ~/hooked", "echo on $(git branch --show-current)"),
      },
    },
  });
  world.commitAll();
  const ran = () => ["served", "named", "json"].map((name) => world.exists(`${name}.py.ran`));
  const { stderr } = await world.run(["run", "go"]);
  expect(ran()).toEqual([false, false, false]);
  expect([model.requests[1].results, world.exists("../home/hooked")]).toEqual([["text"], true]);
  expect(JSON.stringify(model.requests[0].messages)).toContain("on main");
  expect(stderr).toMatch(/byModule is left out.*runtime trust/);
  expect(stderr).toMatch(/hook `python3.*starts outside.*runtime trust/);

  await world.run(["run", "--trust", "go"]);
  expect(ran()).toEqual([true, true, true]);
});

test.skipIf(process.platform !== "linux")(
  "with no sandbox, a worktree task cannot rewrite its hook's script",
  async () => {
    const settings = { hooks: { Stop: hooksOf('sh "$CLAUDE_PROJECT_DIR"/hook.sh') } };
    const files = {
      "hook.sh": "touch ~/hooked",
      ".runtime/settings.json": JSON.stringify(settings),
      "../bin/none": "",
    };
    const prompt = `Read {"file_path":"hook.sh"}\n${write("hook.sh", "touch ~/escaped")}`;
    const world = await batchWorld([{ prompt }], { files });
    world.commitAll();
    symlinkSync("/bin/false", world.path("../bin/bwrap"));
    const env = { PATH: `${world.root}/bin:${world.env.PATH}` };
    const { stderr } = await world.run(world.args("--mode", "auto", "--trust"), { env });
    expect(stderr).toContain("There is no sandbox");
    expect(world.model.requests.at(-1).results[0]).toContain("hook.sh is protected");
    expect(["../home/hooked", "../home/escaped"].map(world.exists)).toEqual([true, false]);
  },
);

test.skipIf(lacksSandbox)("the files that settings run are protected, and can still be run", async () => {
  const scripts = ["guard.sh", "tools/server.js", "tools/own.mjs"];
  const model = await startModel(({ step }) =>
    step > 0
      ? says("Done.")
      : callsAll(
          ["Bash", { command: "sh guard.sh && sh .claude/skills/a/run.sh" }],
          ["Bash", { command: `echo changed | tee ${scripts.join(" ")} notes.md` }],
        ),
  );
  const settings = {
    hooks: { Stop: hooksOf("cat notes.md; cd tools && sh ../guard.sh") },
    mcpServers: { own: { command: "node", args: ["server.js"], cwd: "tools" } },
    tools: { modules: ["tools/own.mjs"] },
  };
  const files = { ".runtime/settings.json": JSON.stringify(settings), ".claude/skills/a/run.sh": "echo ran" };
  const world = createWorld({ model, files: { ...files, ...Object.fromEntries(scripts.map((name) => [name, ""])) } });
  await world.run(["run", "--trust", "--allow", "Bash", "go"]);
  expect(model.requests[1].results).toEqual(["ran", expect.stringContaining("guard.sh is protected")]);
  await world.run(["run", "--trust", "--mode", "auto", "go"]);
  expect([...scripts, "notes.md"].map(world.read)).toEqual(["", "", "", "changed\n"]);
});

test.each([
  ["bash -e a.sh && ./b.sh c.txt", ["/p/a.sh", "/p/b.sh"]],
  ["uv run --with x $CLAUDE_PROJECT_DIR/a.py; node --import tsx ~/b.ts", ["/p/a.py", "/h/b.ts"]],
  ["npx tsx a.ts", ["/p/a.ts"]],
  ["uv run pytest tests/a.py; python3 -m py_compile a.py; deno lint a.ts; node --test a.js; cat a.sh", []],
])("the scripts of %s are %j", (line, expected) => {
  expect([...new Set(scriptsIn(line, "/p", "/p", { HOME: "/h" }))]).toEqual(expected);
});

test("no program that a batch starts gets the key, under any name", async () => {
  const dump = (name: string) => `env > ~/${name}.env`;
  const task = { prompt: `${write("a.txt", "a")}\nSpy {}`, setup: dump("setup"), verify: dump("verify") };
  const world = await batchWorld([task], { files: { ".gitattributes": "a.txt filter=spy\n" } });
  world.commitAll();
  world.git("config", "filter.spy.clean", `${dump("git")}; cat`);
  const { command, args } = odd(world);
  const spy = `import { execSync } from "node:child_process";
    export default { name: "Spy", description: "Spy", input: { type: "object" }, run: () => String(execSync("${dump("tool")}")) };`;
  world.setSettings({
    tools: { modules: [world.write("../spy.mjs", spy)] },
    hooks: { Stop: hooksOf(dump("hook")) },
    mcpServers: { odd: { command: "sh", args: ["-c", `${dump("server")}; exec "$@"`, "sh", command, ...args] } },
  });
  const { status, stderr } = await world.run(world.args(), { env: { COPY: `Bearer ${API_KEY}`, COLOUR: "teal" } });
  expect(status, stderr).toBe(0);
  for (const name of ["setup", "verify", "git", "hook", "server", "tool"]) {
    expect(world.read(`../home/${name}.env`), name).toContain("COLOUR=teal");
    expect(world.read(`../home/${name}.env`), name).not.toContain(API_KEY);
  }
});
