// Kills a batch again and again, then checks what it promises. The tests run it small, and bench/batch-kills.ts in full.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { serveModel } from "../support/model-server.ts";
import { scratchWorld } from "../support/scratch.ts";
import { jsonl, obedient, write } from "./obedient.ts";

const STEPS = 4;

export async function killStorm({ tasks: count, kills, concurrency, seed }) {
  const finished = new Set();
  const latestStep = new Map();
  const faults: string[] = [];
  let onProgress = () => {};
  const model = await serveModel(
    (request) => {
      const [id] = request.prompt.split("\n");
      const latest = latestStep.get(id) ?? -1;
      if (finished.has(id)) faults.push(`${id} was finished, and asked the model again`);
      if (request.step < latest) faults.push(`${id} went back from step ${latest} to ${request.step}`);
      if (request.step > latest) onProgress();
      latestStep.set(id, request.step);
      return obedient(request);
    },
    { keepRequests: false },
  );
  const scratch = scratchWorld({ model });
  const { root, project, git } = scratch;
  const lines = (name: string) =>
    existsSync(join(root, name)) ? scratch.read(`../${name}`).split("\n").slice(0, -1) : [];
  try {
    scratch.write("README", "A repository");
    scratch.commitAll();
    // Even tasks get worktrees, and odd ones run in place. Each leaves a process behind, for the runtime to end.
    const lingering = `sleep 9${seed}.${process.pid}`;
    const tasks = Array.from({ length: count }, (_, at) => {
      const id = `t${at}`;
      const cwd = at % 2 ? join(root, "plain", id) : project;
      mkdirSync(cwd, { recursive: true });
      const steps = [
        `$ echo ${id}.1 >> ${root}/commands; ${lingering} &`,
        write(id, id),
        `$ echo ${id}.2 >> ${root}/commands`,
      ];
      const after = at % 6 === 4 ? [`t${at - 2}`, `t${at - 4}`] : [];
      const setup = at % 4 === 0 ? "touch from-setup" : undefined;
      return {
        id,
        cwd,
        prompt: [id, ...steps].join("\n"),
        after,
        setup,
        verify: `echo ${id} >> ${root}/checks; touch junk; test -f ${id}`,
      };
    });
    const args = [
      "batch",
      scratch.write("../tasks.jsonl", jsonl(tasks)),
      "--mode",
      "bypass",
      "--out",
      "../results.jsonl",
    ];
    args.push("--concurrency", String(concurrency));

    // Most kills follow a random amount of progress, whatever the machine's speed. The others fall during start-up.
    const share = Math.ceil((1.7 * count * STEPS) / kills);
    const instant = fc.noBias(fc.record({ kind: fc.nat(4), steps: fc.nat(share - 1), ms: fc.nat(600) }));
    const launchers: number[] = [];
    let landed = 0;
    for (const { kind, steps, ms } of fc.sample(instant, { seed, numRuns: kills })) {
      const checksBefore = lines("checks").length;
      const { child, exited } = scratch.start(args);
      let left = steps;
      const progressed = new Promise<void>((done) => {
        onProgress = () => left-- === 0 && done();
      });
      await Promise.race([exited, kind === 0 ? sleep(ms) : progressed.then(() => sleep(ms / 20))]);
      launchers.push(...processes("-P", String(child.pid)));
      child.kill("SIGKILL");
      if ((await exited).status === null) landed++;
      for (const id of lines("checks").slice(checksBefore))
        if (finished.has(id)) faults.push(`${id} was checked again`);
      for (const result of lines("results.jsonl").map((line) => JSON.parse(line))) {
        if (result.status === "verified") finished.add(result.id);
        else faults.push(JSON.stringify(result));
      }
    }
    const finishedBefore = finished.size;
    const last = await scratch.start(args).exited;
    assert.equal(last.status, 0, last.stdout + last.stderr);

    const results = lines("results.jsonl").map((line) => JSON.parse(line));
    assert.deepEqual([...faults, ...model.problems], []);
    assert.deepEqual(
      results.map(({ id, status, attempts, changedFiles }) => [id, status, attempts, changedFiles]),
      tasks.map(({ id }) => [id, "verified", 1, [id]]),
    );
    const commands = lines("commands");
    assert.deepEqual(commands, [...new Set(commands)], "a command ran twice");
    const branches = git("branch", "--list", "runtime/*", "--format=%(refname:short)").split("\n");
    assert.deepEqual(branches.sort(), results.flatMap(({ branch }) => branch ?? []).sort());
    assert.equal(branches.length, Math.ceil(count / 2));
    const leftovers = [join(root, "state/worktrees"), join(project, ".git/worktrees")].flatMap((folder) =>
      existsSync(folder) ? readdirSync(folder) : [],
    );
    assert.deepEqual(leftovers, []);
    git("fsck", "--no-dangling");
    const strays = () => [...processes("-f", `^${lingering}$`), ...launchers.filter(isLive)];
    for (let tries = 0; tries < 600 && strays().length > 0; tries++) await sleep(50);
    assert.deepEqual(strays(), []);
    return {
      kills: landed,
      finishedBeforeLastRun: finishedBefore,
      commandsRun: commands.length,
      commandsCutOff: 2 * count - commands.length,
    };
  } finally {
    await model.close();
    await scratch.close();
  }
}

const processes = (...filter: string[]) =>
  spawnSync("pgrep", filter, { encoding: "utf8" }).stdout.split("\n").filter(Boolean).map(Number);

const isLive = (pid: number) =>
  /^\s*[^Z\s].*launcher/.test(
    spawnSync("ps", ["-ww", "-o", "stat=,args=", "-p", String(pid)], { encoding: "utf8" }).stdout,
  );
