import { existsSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { createWorld, until } from "../support/world.ts";
import { createGate, type Rights } from "./gate.ts";

function sandboxed(files: Record<string, string>, rights: Rights = {}) {
  const gate = createGate(files);
  const policy = gate.policyWith({ mode: "auto", ...rights });
  async function run(script: string, using = policy, cwd = gate.world.project) {
    const result = await gate.launcher.run(await using.confine(gate.commandFor(script, cwd)));
    return { ...result, block: using.explainBlock(result) };
  }
  return { ...gate, policy, run };
}

async function listen(address: object) {
  const seen = { connections: 0, port: 0 };
  const server = createServer((socket) => {
    seen.connections++;
    socket.on("error", () => {}).end("hello");
  });
  await new Promise((done) => server.listen(address, done));
  onTestFinished(() => void server.close());
  seen.port = server.address().port;
  return seen;
}

test("with no sandbox, auto asks as edits does and nothing is confined", async () => {
  const { policyWith, judge, commandFor } = createGate();
  const policy = policyWith({ mode: "auto", env: { PATH: "/nonexistent" } });
  if (process.platform !== "linux") return expect(await policy.canConfine()).toBe(true);
  expect(await policy.canConfine()).toBe(false);
  expect(await judge(policy, "make")).toMatchObject({ decision: "ask", isConfined: false });
  await expect(policy.confine(commandFor("make"))).rejects.toThrow(/no sandbox/);
});

describe.skipIf(lacks("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"))("in the sandbox", () => {
  test("commands run unasked and confined, and deny and ask rules still hold", async () => {
    const { policy, judge, misjudged } = sandboxed({ ".env": "", "key.txt": "" });
    for (const command of ["make", "ls", "$CC x.c"])
      expect(await judge(policy, command)).toMatchObject({ decision: "allow", isConfined: true });
    const rights = { mode: "auto", deny: ["Bash(curl:*)", "Read(key.txt)"], ask: ["Bash(git push:*)"] } as const;
    const expected = {
      deny: ["make; curl x", "cat key.txt", "echo > .env"],
      ask: ["git push", "$CC x.c"],
      free: ["grep -r x ."],
    };
    expect(await misjudged(rights, expected)).toEqual([]);
  });

  test("ordinary work succeeds and leaves no stray file", async () => {
    const { world, run } = sandboxed(
      { "a.txt": "a\n", ".env": "KEY=secret\n", "private/key": "secret\n", "app/.env": "secret\n" },
      { deny: ["Read(private/**)"] },
    );
    world.commitAll();
    const server = `import socket; s = socket.create_server(("127.0.0.1", 0)); socket.create_connection(s.getsockname()); print("listened")`;
    const result = await run(
      `set -e; ln a.txt app/a; rm app/a; echo b >> a.txt; git status --short; git diff; python3 -c '${server}'; echo kept > $TMPDIR/t; ls -A`,
    );
    expect(result).toMatchObject({ exitCode: 0, block: undefined });
    expect(result.stdout).toMatch(/^ M a.txt\ndiff.*\+b\nlistened\n.env\n.git\na.txt\napp\nprivate\n$/s);
    expect(result.stdout).not.toContain("secret");
    expect(await run("cat /tmp/t; exit 7")).toMatchObject({ stdout: "kept\n", exitCode: 7 });
    expect(world.git("status", "--short")).toBe("M a.txt");
  });

  test("writes stay in the workspace, and the setting that is named lets them out", async () => {
    const { world, run, policyWith } = sandboxed({ "../outside/a": "a" });
    const blocked = await run("echo x > ../outside/a");
    expect(blocked.block).toContain("sandbox.writablePaths");
    const mkdir = `node -e 'fs.promises.mkdir("${world.root}/new", { recursive: true })'`;
    expect((await run(mkdir)).block).toContain("sandbox.writablePaths");
    await run(
      "mount -o remount,rw ../outside; mount -o remount,rw /; ln ../outside/a hard; ln -s ../outside/a soft; echo x | tee hard soft ~/a",
    );
    expect([world.read("../outside/a"), world.exists("../home/a")]).toEqual(["a", false]);
    await run("printf b > ../outside/a", policyWith({ mode: "auto", sandbox: { writablePaths: ["../outside"] } }));
    expect(world.read("../outside/a")).toBe("b");
  });

  test("secrets, denied paths and the state folder cannot be read", async () => {
    const files = [
      ".env",
      "app/.env.local",
      "config/key.txt",
      "a/b.pem",
      "private/key",
      "../home/.ssh/id",
      "../home/.npmrc",
      "../home/notes/a",
      "../state/settings.json",
    ];
    const deny = ["Read(config/key.txt)", "Read(*.pem)", "Read(private/**)", "Read(~/notes/**)"];
    const { world, run, policyWith } = sandboxed(Object.fromEntries(files.map((name) => [name, "secret"])), { deny });
    await run("umount .env; mv config moved; mv app node_modules; ln .env hard; ln -s ../private/key a/.envrc");
    const result = await run(
      `cat ${files.join(" ")}; grep -r secret ${world.root}; cat /proc/*/root${world.project}/.env`,
    );
    expect(result.stdout).not.toContain("secret");
    expect((await run("cat ~/.npmrc")).block).toContain("sandbox.readablePaths");
    expect((await run("cat a/b.pem")).block).toContain("Read(*.pem)");
    const opened = policyWith({ mode: "auto", sandbox: { readablePaths: ["~/.npmrc", ".env"] } });
    expect((await run("cat ~/.npmrc .env ~/.ssh/id 2>/dev/null", opened)).stdout).toBe("secretsecret");
  });

  test("protected paths cannot be changed, and those that a command makes are moved out of the project", async () => {
    const { world, run } = sandboxed(
      { ".runtime/settings.json": "{}", "real/a": "a", "locked/a": "a" },
      { deny: ["Edit(locked/**)", "Edit(later/**)"] },
    );
    symlinkSync("real", world.path(".claude"));
    world.commitAll();
    const result = await run(`
      echo x | tee .runtime/settings.json .git/config .claude/a locked/a locked/b .mcp.json; mv .git g; rm -rf .runtime
      mkdir later; rm .claude; mkdir .claude; (while :; do : > .env; done) & chmod a-w .; kill -KILL 0`);
    expect(result.exitCode).not.toBe(0);
    expect(result.stdout).toContain(".mcp.json is protected");
    expect(readdirSync(world.project).sort()).toEqual([".claude", ".git", ".runtime", "locked", "real"]);
    expect([readlinkSync(world.path(".claude")), world.git("status", "--short")]).toEqual(["real", ""]);
    expect((await run("git commit --allow-empty -m x")).exitCode).not.toBe(0);
  });

  test("a protected path that is swapped for a link as the sandbox starts opens nothing", async () => {
    const { world, policy, launcher, commandFor } = sandboxed({ "a b/.envrc": "", "../home/.ssh/id": "secret" });
    const command = await policy.confine(commandFor("cat 'a b/.envrc' ~/.ssh/id; echo ran"));
    expect((await launcher.run(command)).stdout).toMatch(/ran\n$/);
    rmSync(world.path("a b/.envrc"));
    symlinkSync("../../home/.ssh/id", world.path("a b/.envrc"));
    expect((await launcher.run(command)).stdout).not.toMatch(/secret|ran\n/);
  });

  test("a command runs once, and confined, when paths that are mounted over go away as it starts", async () => {
    const going = ["app/.env.local", ".envrc", "private", "../home/.npmrc", "../home/.ssh"];
    const files = ["app/.env.local", ".envrc", "private/a", "../home/.npmrc", "../home/.ssh/id", ".env"];
    const { world, policy, launcher, commandFor } = sandboxed(
      Object.fromEntries(files.map((name) => [name, "secret"])),
      { deny: ["Read(private/**)"] },
    );
    const socket = join(world.home, "agent.sock");
    await listen({ path: socket });
    const runWithout = async (names: string[], script: string) => {
      const command = await policy.confine(commandFor(script));
      for (const name of names) rmSync(world.path(name), { recursive: true });
      return launcher.run(command);
    };
    expect(await runWithout([socket], "echo ran; echo >> runs")).toMatchObject({ exitCode: 0, stdout: "ran\n" });
    const { stdout } = await runWithout(going, "echo >> runs; cat .env; echo x > .envrc");
    expect(stdout).toMatch(/^cat: .env: Permission denied\n.*\.envrc is protected/);
    expect([readdirSync(world.project).sort(), readdirSync(world.path("app"))]).toEqual([[".env", "app", "runs"], []]);
    expect(world.read("runs")).toBe("\n\n");
  });

  test("no way of failing makes a command run again, and a sandbox that cannot start says why", async () => {
    const { world, run, policy } = sandboxed({ "../home/.ssh/inner/id": "" });
    for (const end of ["exit 1", "kill -USR2 $$", "kill -USR2 0", "echo >&8 || echo >&7"])
      expect((await run(`echo >> runs; ${end}`)).exitCode).not.toBe(0);
    expect(await run("echo ran", policy, world.path("../home/.ssh/inner"))).toMatchObject({
      exitCode: 1,
      stdout: expect.stringMatching(/^bwrap: Can't chdir.*\n$/),
    });
    expect(world.read("runs")).toBe("\n".repeat(4));
  });

  test("a cancelled command cannot leave a protected file behind", async () => {
    const { world, policy, launcher, commandFor } = sandboxed({});
    const running = launcher.start(await policy.confine(commandFor("trap '' TERM; : > .mcp.json; sleep 600")));
    await until(() => world.exists(".mcp.json"));
    await running.end();
    expect(readdirSync(world.project)).toEqual([]);
  });

  test("the host's ports and sockets are out of reach until the network is allowed", async () => {
    const { world, run, policyWith } = sandboxed({});
    const paths = [join(world.state, "daemon.sock"), join(world.home, "agent.sock")];
    const [tcp, ...sockets] = await Promise.all(
      [{ host: "127.0.0.1", port: 0 }, ...paths.map((path) => ({ path }))].map(listen),
    );
    const script = `${paths.map((path) => `python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("${path}")'`).join(";")}
      cat < /dev/tcp/127.0.0.1/${tcp.port}`;
    expect((await run(script)).block).toContain("sandbox.network");
    expect(tcp.connections).toBe(0);
    expect((await run(script, policyWith({ mode: "auto", sandbox: { network: true } }))).stdout).toContain("hello");
    expect(sockets.map(({ connections }) => connections)).toEqual([0, 0]);
  });

  test("a background job's port is open to its agent and that one's subagents, and to nobody else", async () => {
    const host = await listen({ host: "127.0.0.1", port: 0 });
    const server = `python3 -c 'import socket; s = socket.create_server(("127.0.0.1", ${host.port})); open("up", "w")\nwhile 1: s.accept()[0].send(b"served")'`;
    const client = calls("Bash", {
      command: `until [ -e up ]; do sleep 0.02; done; cat < /dev/tcp/127.0.0.1/${host.port}`,
    });
    const model = await startModel([
      calls("Bash", { command: server, run_in_background: true }),
      ...[client, says("First."), calls("Task", { description: "Try", prompt: "Try it." })],
      ...[client, says("Tried."), says("Second."), client, says("Other.")],
    ]);
    const world = createWorld({ model, settings: { mode: "auto" } });
    const session = world.start(["start"]);
    for (const answer of ["First.", "Second."]) {
      session.send("Go on.");
      await until(() => session.output.stdout.includes(answer));
    }
    await world.run(["run", "Try it too."]);
    expect([1, 2, 5, 8].map((at) => model.requests[at].results[0])).toEqual([
      expect.not.stringContaining("sandbox"),
      "served",
      "served",
      expect.stringContaining("Connection refused"),
    ]);
    expect(host.connections).toBe(0);
  });

  test("a task's check has a loopback of its own, so a server that its agent left running cannot answer for it", async () => {
    const listening = `python3 -c 'import socket, sys; s = socket.create_server(("127.0.0.1", 8123)); open("up", "w"); sys.argv[1:] and s.accept()'`;
    const model = await startModel([
      calls("Bash", { command: `${listening} stay`, run_in_background: true }),
      calls("Bash", { command: "until [ -e up ]; do sleep 0.02; done" }),
      says("Done."),
    ]);
    const world = createWorld({ model, files: { "../tasks.json": '["Serve."]' } });
    const { status, stdout } = await world.run(["batch", "../tasks.json", "--verify", listening, "--attempts", "1"]);
    expect(status, stdout).toBe(0);
  });

  test("a skill in the state folder runs, in a task too, and opens nothing else", async () => {
    const model = await startModel(({ step, results }) => {
      if (step !== 1) return step === 0 ? calls("Skill", { skill: "greet" }) : says("Done.");
      const folder = /in (\S+):/.exec(results[0])[1];
      const commands = [`sh ${folder}/run.sh`, `sh ${folder}/pry.sh 2>/dev/null`];
      return callsAll(...commands.map((command) => ["Bash", { command }]), [
        "Write",
        { file_path: `${folder}/new`, content: "" },
      ]);
    });
    const pry = "cd $(dirname $0); touch new; cat .env; ls ../..";
    const skill = { "SKILL.md": "Run run.sh.", "run.sh": "echo hello", "pry.sh": pry, ".env": "A=secret" };
    const world = createWorld({ model, files: { "tasks.jsonl": '{"prompt":"Go."}' } });
    for (const [name, text] of Object.entries(skill)) world.write(`../state/skills/greet/${name}`, text);
    world.commitAll();
    await world.run(["run", "--mode", "auto", "--allow", "Edit", "Go."]);
    await world.run(["batch", "tasks.jsonl"]);
    expect([2, 5].map((at) => model.requests[at].results.slice(0, 2))).toEqual([
      ["hello", "skills"],
      ["hello", "skills\nworktrees"],
    ]);
    expect(world.exists("../state/skills/greet/new")).toBe(false);
  });

  test("a missing file is not taken for a missing network, and pip's silence is", async () => {
    const { run } = sandboxed({});
    expect((await run(`python3 -c 'open("gone")'`)).block).toBeUndefined();
    const pip = "ERROR: Could not find a version that satisfies the requirement six (from versions: none)";
    expect((await run(`echo '${pip}'; exit 1`)).block).toContain("sandbox.network");
  });

  test("a monorepo's secret file is hidden from one of its packages, and git does not miss it", async () => {
    const { world, run } = sandboxed({ "../.env": "A=secret", "a.txt": "" });
    for (const args of ["init -q", "add .env project", "commit -qm Start"]) world.git("-C", "..", ...args.split(" "));
    expect((await run("cat ../.env")).block).toContain("sandbox.readablePaths");
    expect(await run("git status --short -uno; git diff")).toMatchObject({ stdout: "", exitCode: 0 });
  });

  test("a task uses git in its own worktree, and reaches neither the checkout nor its neighbour", async () => {
    const { world, run, policy } = sandboxed({ "a.txt": "a\n", ".gitignore": ".env\n" });
    world.commitAll();
    world.write(".env", "secret");
    const [own, other] = ["1", "2"].map((name) => join(world.state, "worktrees", name));
    for (const path of [own, other]) world.git("worktree", "add", "-q", "--detach", path);
    const task = policy.at(own, { checkout: world.project, gitFolder: world.path(".git/worktrees/1") });
    const inTask = (script: string) => run(script, task, own);

    expect((await inTask("echo b >> a.txt && git status --short && git diff && touch /tmp/own")).stdout).toMatch(
      /^ M a.txt\n.*\+b\n$/s,
    );
    expect((await inTask(`echo x > ${world.project}/a.txt`)).block).toContain("main checkout");
    expect((await inTask(`ls ..; cat ${world.project}/.env 2>/dev/null; echo 2>/dev/null > .git`)).stdout).toBe("1\n");
    expect((await run("ls /tmp/own")).exitCode).not.toBe(0);
    expect(world.git("status", "--short")).toBe("");

    world.git("worktree", "remove", "--force", own);
    await policy.close();
    const kept = readdirSync(join(world.state, "sandbox"));
    expect(kept.map((name) => existsSync(join(world.state, "sandbox", name, "tmp/own")))).toEqual([false]);
  });
});
