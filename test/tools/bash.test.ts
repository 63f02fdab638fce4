import { expect, test } from "vitest";
import { isRunning, until } from "../support/world.ts";
import { agentIn, agentWith, launcher } from "./agent.ts";

function shellWith(files = {}) {
  const agent = agentWith(files);
  return { ...agent, bash: (command: string, more = {}) => agent.text("Bash", { command, ...more }) };
}

test("output comes in the order printed, with the exit code of a failure", async () => {
  const { call, bash } = shellWith();
  const failed = await call("Bash", { command: "echo a; echo b >&2; echo c; exit 3" });
  expect(failed).toMatchObject({ text: "a\nb\nc\n[exit code 3]", isError: true });
  expect(await bash("mkdir x")).toBe("[no output]");
  expect(await bash("set -eux; true")).toBe("+ true");
  expect(await bash("true\nnosuch")).toMatch(/line 2: nosuch: command not found/);
  expect(await bash("echo (")).toMatch(/syntax error[^`]*`.*\n.*`echo \('\n\[exit code 2\]$/);
  expect(await bash("printf 'a\\xffb\\xe4'; sleep 0.05; printf '\\xbd\\xa0'")).toBe("a\ufffdb你");
  expect(await bash(`: ${"x".repeat(3_000_000)}`)).toMatch(/too long/);
});

test("nothing waits for a keyboard", async () => {
  const { world, caller, bash } = shellWith({ f: "" });
  world.commitAll();
  Object.assign(caller.env, { GIT_PAGER: "sleep 600", GIT_EDITOR: "sleep 600" });
  expect(await bash("cat")).toBe("[no output]");
  expect(await bash("git -p log --format=%s")).toBe("Start");
  expect(await bash("git -c user.name=a -c user.email=a@localhost commit --allow-empty")).toMatch(
    /empty commit message/,
  );
  expect(await bash("read -s password </dev/tty")).toMatch(/dev\/tty.*\n\[exit code 1\]/);
});

test("a call returns when its shell exits, and what it left runs until its owner ends", async () => {
  const { world, caller, bash } = shellWith();
  const server = "(while echo log; do test -e go && touch alive; sleep 0.02; done) & echo $! >pid; echo up";
  expect(await bash(server)).toMatch(/^up$/m);
  world.write("go", "");
  await until(() => world.exists("alive"));
  await launcher.endOwnedBy(caller.id);
  expect(isRunning(Number(world.read("pid")))).toBe(false);
});

test("a timeout ends a pipeline that ignores SIGTERM, and keeps what it printed", async () => {
  const { bash } = shellWith();
  const text = await bash(`trap '' TERM; sh -c 'echo $$; exec sleep 600' | cat`, { timeout: 1500 });
  expect(text).toMatch(/^\d+\n\[timed out after 1500 ms/);
  expect(isRunning(Number.parseInt(text, 10))).toBe(false);
});

test("a flood keeps its start, its end and the size left out", async () => {
  const text = await shellWith().bash("echo first; head -c 200000000 /dev/zero; echo last");
  expect(text.length).toBeLessThan(31_000);
  expect(text).toMatch(/^first\n\0+\n\[runtime cut 199970011 bytes of output here\]\n\0+last$/);
});

test("the folder persists for one agent, until it is deleted", async () => {
  const { world, call, bash, text } = shellWith({ "sub/f": "in sub", "other/f": "", kept: "" });
  await call("Bash", { command: "cd sub" }, { isSafe: true });
  expect(await bash("pwd")).toBe(world.path("sub"));
  expect(await text("Read", { file_path: "f" })).toBe("1\tin sub");
  const second = agentIn(world);
  expect(await second.text("Bash", { command: "pwd" })).toBe(world.project);

  await second.call("Bash", { command: "rm -r sub" });
  expect(await bash("rm *")).toMatch(/no longer exists.*was not run/);
  expect(world.exists("kept")).toBe(true);
  expect(await bash("cd other; exit 1")).toMatch(/now in .*other/);
  expect(await bash("rm -r ../other")).toMatch(/other no longer exists/);
  expect(await bash("pwd")).toBe(world.project);
});

test("a confined command runs as the policy rewrites it, and a block is explained", async () => {
  const { caller, call } = shellWith();
  caller.policy.confine = async (command) => ({ ...command, env: { ...command.env, INSIDE: "yes" } });
  caller.policy.explainBlock = ({ exitCode }) => (exitCode ? "Allow it in settings." : undefined);
  expect(await call("Bash", { command: "echo $INSIDE; false" }, { isConfined: true })).toMatchObject({
    text: "yes\n[exit code 1]\n[Allow it in settings.]",
    display: { summary: expect.stringContaining("Allow it in settings.") },
  });
  expect((await call("Bash", { command: "true &" }, { isConfined: true })).text).toMatch(/use run_in_background/);
});

test("a background job can be polled, awaited and stopped, by its owner only", async () => {
  const { world, caller, bash, text } = shellWith();
  const waiter = "echo one; touch ready; until test -e go; do sleep 0.02; done; echo two >&2; exit 4";
  expect(await bash(waiter, { run_in_background: true })).toMatch(/Started job-1/);
  await bash("echo $$ >pid; exec sleep 600", { run_in_background: true });
  expect(await until(async () => (await text("BashOutput", { bash_id: "job-1" })).match(/.*\n.*/)?.[0])).toBe(
    "one\n[job-1: still running]",
  );
  world.write("go", "");
  expect(await text("BashOutput", { bash_id: "job-1", timeout: 100_000 })).toBe("two\n[job-1: exit code 4]");
  expect(await text("BashOutput", { bash_id: "job-1" })).toBe("[job-1: exit code 4]");
  expect(caller.jobs.running()).toEqual([{ id: "job-2", command: "echo $$ >pid; exec sleep 600" }]);

  const pid = await until(() => world.exists("pid") && Number(world.read("pid")));
  expect(await agentIn(world).text("KillShell", { shell_id: "job-2" })).toMatch(/no job job-2/);
  expect(await text("KillShell", { shell_id: "job-2" })).toBe("[job-2: ended by SIGTERM]");
  expect([isRunning(pid), caller.jobs.running()]).toEqual([false, []]);
});
