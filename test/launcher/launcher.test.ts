import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { deferred } from "../../src/core/waiting.ts";
import { BoundedOutput } from "../../src/launcher/bounded-output.ts";
import { Launcher } from "../../src/launcher/launcher.ts";
import { isRunning, until } from "../support/world.ts";

const launcher = new Launcher();
afterAll(() => launcher.close());

const shell = (script: string, more = {}) => ({
  argv: ["/bin/bash", "--norc", "-c", script],
  cwd: "/",
  env: { PATH: "/usr/bin:/bin" },
  owner: "test",
  timeoutMs: Number.POSITIVE_INFINITY,
  maxOutputBytes: 1000,
  ...more,
});

/** Starts a script, and waits for the pids that it prints on its first line. */
async function startWithPids(script: string, signal?: AbortSignal) {
  const line = deferred<string>();
  const { result } = launcher.start(shell(script), { signal, onStdout: line.resolve });
  return { failure: result.catch((error) => error), pids: (await line.promise).split(" ").map(Number) };
}

const leaveSleeper = async (owner: string, prefix = "") =>
  Number((await launcher.run(shell(`${prefix} sleep 600 >/dev/null 2>&1 & echo $!`, { owner }))).stdout);

test("a command gets its input and only the environment given", async () => {
  expect(await launcher.run(shell("cat; echo b >&2; exit 2", { stdin: "a" }))).toMatchObject({
    exitCode: 2,
    stdout: "a",
    stderr: "b\n",
  });
  expect((await launcher.run(shell("echo a; echo b >&2; echo c", { mergesStderr: true }))).stdout).toBe("a\nb\nc\n");
  expect((await launcher.run(shell("", { argv: ["/usr/bin/env"], env: { A: "1" } }))).stdout).toBe("A=1\n");
  expect((await launcher.run(shell("true", { stdin: "x".repeat(1_000_000) }))).exitCode).toBe(0);
});

test("a command that cannot start says why", async () => {
  await expect(launcher.run(shell("", { argv: ["no-such-program"] }))).rejects.toThrow(
    /no-such-program.*not installed/,
  );
  await expect(launcher.run(shell("", { cwd: "/no/such" }))).rejects.toThrow(/folder \/no\/such does not exist/);
});

test("a long-lived child is written to and heard from, with nothing lost", async () => {
  const sent = "你好😀\n".repeat(100_000);
  let heard = "";
  const onStdout = (text: string) => {
    heard += text;
  };
  const child = launcher.start(shell("head -n 100000"), { keepsStdinOpen: true, onStdout });
  child.write(sent);
  await child.result;
  expect(heard === sent).toBe(true);
});

test("an abort rejects with its reason once the processes have gone", async () => {
  const controller = new AbortController();
  const { failure, pids } = await startWithPids("trap '' TERM; sleep 600 & echo $$ $!; wait", controller.signal);
  controller.abort("stop");
  expect(await failure).toBe("stop");
  expect(pids.filter(isRunning)).toEqual([]);
});

test("ending an owner leaves the processes of others", async () => {
  const [mine, theirs] = [await leaveSleeper("me"), await leaveSleeper("them")];
  await launcher.endOwnedBy("me");
  expect([isRunning(mine), isRunning(theirs)]).toEqual([false, true]);
});

test.runIf(process.platform === "linux")("processes that move to another group or session are ended too", async () => {
  const inOwnGroup = await leaveSleeper("movers", "set -m;");
  const { pids } = await startWithPids("setsid sh -c 'echo $$; exec sleep 600' & wait");
  await Promise.all([launcher.endOwnedBy("movers"), launcher.endOwnedBy("test")]);
  expect([inOwnGroup, ...pids].filter(isRunning)).toEqual([]);
});

test("when the launcher dies, its commands are ended, and the next call starts another", async () => {
  const left = await leaveSleeper("test");
  const { failure, pids } = await startWithPids("sleep 600 & echo $$ $!; wait");
  const first = launcher.pid;
  process.kill(first, "SIGKILL");
  expect(await failure).toMatchObject({ code: "launcher_lost" });
  expect([left, ...pids].filter(isRunning)).toEqual([]);

  const another = await leaveSleeper("test");
  const second = launcher.pid;
  expect(second).not.toBe(first);
  await launcher.close();
  await until(() => ![another, second].some(isRunning));
});

test("bounded output holds whole characters from both ends, wherever the chunks fall", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "字", "😀"), maxLength: 60 });
  fc.assert(
    fc.property(text, fc.integer({ min: 1, max: 50 }), (content, size) => {
      const output = new BoundedOutput(20);
      const bytes = Buffer.from(content);
      for (let at = 0; at < bytes.length; at += size) output.add(bytes.subarray(at, at + size));
      const taken = output.take(true);
      expect(taken.omittedBytes).toBe(Math.max(0, bytes.length - 20));
      if (taken.omittedBytes === 0) return taken.text === content;
      const [head, , tail] = taken.text.split("\n");
      return content.startsWith(head) && content.endsWith(tail) && Buffer.byteLength(head + tail) >= 14;
    }),
    { seed: 1 },
  );
});
