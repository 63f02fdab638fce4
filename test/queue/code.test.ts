import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Queue } from "bullmq";
import { Redis } from "ioredis";
import { describe, expect, onTestFinished, test } from "vitest";
import { Board } from "../../src/queue/board.ts";
import { FORMAT, packOf } from "../../src/queue/messages.ts";
import { lacks } from "../support/needs.ts";
import { until } from "../support/world.ts";
import { lacksRedis, queueWorld } from "./support.ts";

const LOGIN = "worker:letmein";

/** Serves the repositories in a folder over HTTP, to those who have the password. */
async function serveGit(folder: string) {
  const fetched: string[] = [];
  const server = createServer((request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(LOGIN)}`) {
      return response.writeHead(401, { "www-authenticate": "Basic" }).end();
    }
    const isListing = request.method === "GET";
    const name = request.url.split("/")[1];
    if (isListing) fetched.push(name);
    const args = ["upload-pack", "--stateless-rpc", ...(isListing ? ["--advertise-refs"] : []), join(folder, name)];
    const git = spawn("git", args, { env: { PATH: process.env.PATH, GIT_PROTOCOL: "version=2" } });
    response.setHeader("content-type", `application/x-git-upload-pack-${isListing ? "advertisement" : "result"}`);
    request.pipe(git.stdin.on("error", () => {}));
    git.stdout.pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { host: `127.0.0.1:${server.address().port}`, fetched };
}

/** A project that is pushed to a private remote, and a worker that has the password for it and no option. */
async function withRemote(tasks: object[], files = {}) {
  const world = await queueWorld(tasks, { files });
  const { host, fetched } = await serveGit(world.root);
  const url = `http://${host}/remote.git`;
  world.git("clone", "-q", "--bare", ".", "../remote.git");
  world.git("remote", "add", "origin", url);
  world.git("update-ref", "refs/remotes/origin/main", "HEAD");
  const worker = await world.worker([]);
  worker.world.write("../home/.git-credentials", `http://${LOGIN}@${host}\n`);
  worker.world.write("../home/.gitconfig", '[credential]\nhelper = store\n[filter "big"]\nclean = echo pointer\n');
  function commit(name: string, text: string) {
    world.write(name, text);
    world.git("add", "-A");
    world.git("commit", "-qm", "More");
    return world.git("rev-parse", "HEAD");
  }
  return { ...world, remote: url, fetched, launched: worker, commit };
}

describe.skipIf(lacksRedis || lacks("bwrap", "--version"))("a worker", () => {
  test("fetches what a private remote has, and falls back to the queue when it cannot", async () => {
    const task = { id: "a", prompt: "$ cat README.md new.txt > all.txt" };
    const world = await withRemote([task], { ".gitattributes": "all.txt filter=big\n" });
    const run = async (text: string) => {
      world.commit("new.txt", text);
      expect((await world.batch("--fresh")).status).toBe(0);
      expect(world.git("show", `${world.byId().a.branch}:all.txt`)).toBe(`Hello\n${text}`);
    };
    await run("first");
    expect(world.fetched).toEqual(["remote.git"]);
    expect(world.launched.output.stderr).not.toContain("Took no commits");
    world.git("remote", "set-url", "origin", world.remote.replace("remote.git", "missing.git"));
    await run("second");
    await world.launched.says("missing.git");
  });

  test("sends a job's remote no credentials that are for every host, and still gets the code", async () => {
    const world = await withRemote([{ id: "a", prompt: "$ cp README.md copy" }]);
    const askpass = world.write("../askpass", "#!/bin/sh\ncase $1 in User*) echo worker ;; *) echo letmein ;; esac\n");
    chmodSync(askpass, 0o755);
    const header = `extraHeader = Authorization: Basic ${btoa(LOGIN)}`;
    const helper = 'helper = "!f() { echo username=worker; echo password=letmein; }; f"';
    async function fetchesWith(config: string) {
      world.launched.world.write("../home/.gitconfig", config);
      world.git("update-ref", "refs/remotes/origin/main", world.commit("new.txt", config));
      world.git("push", "-q", "../remote.git", "main");
      expect((await world.batch("--fresh")).status).toBe(0);
      return world.fetched.splice(0).length;
    }
    for (const config of [`[http]\n${header}`, `[credential]\n${helper}`, `[core]\naskPass = ${askpass}`])
      expect(await fetchesWith(config), config).toBe(0);
    await world.launched.says("Set credential.URL.helper");
    expect(await fetchesWith(`[http "${world.remote}"]\n${header}`)).toBe(1);
  });

  test("gives a job no code that its submitter does not hold, fetched or cached", async () => {
    const prompt = "$ git cat-file --batch-all-objects --batch | grep -ac sword[f]ish > count.txt";
    const world = await withRemote([{ id: "a", prompt }]);
    const [known, later] = [world.git("rev-parse", "HEAD"), world.commit("plans.txt", "swordfish")];
    world.git("push", "-q", "../remote.git", "main");
    world.git("update-ref", "refs/remotes/origin/main", later);
    const count = async () => {
      await world.batch("--fresh");
      return world.git("show", `${world.byId().a.branch}:count.txt`);
    };
    expect(await count()).toBe("1");
    world.git("reset", "-q", "--hard", known);
    expect(await count()).toBe("0");

    // Jobs from someone who holds `known`, and has only heard of the ids that came after it.
    const connection = new Redis(world.url, { maxRetriesPerRequest: null });
    onTestFinished(() => connection.disconnect());
    const [board, queue] = [new Board(connection, "other"), new Queue("runtime", { connection })];
    const git = (input: string, ...args: string[]) =>
      execFileSync("git", args, { input, cwd: world.project, env: world.env });
    const hashOf = (ids: string[]) =>
      git(`${ids.sort().join("\n")}\n`, "hash-object", "--stdin")
        .toString()
        .trim();
    const held = world.git("rev-list", "--objects", "--no-object-names", known).split("\n");
    const blob = world.git("rev-parse", `${later}:plans.txt`);
    const from = (commit: string, ids: string[]) => ({ url: world.remote, commits: [commit], proof: hashOf(ids) });
    const codes = {
      honest: { head: known, origin: from(known, held) },
      guessed: { head: later, origin: from(later, [...held, later]) },
      beyond: { head: later, origin: from(known, held) },
      cached: { head: later },
      file: { head: known, origin: from(blob, [blob]) },
    };
    await board.setRules({ run: "1", settings: [], attempts: 1 });
    for (const [id, given] of Object.entries(codes)) {
      const code = { ...given, shallow: [] };
      await board.putPack(packOf(code), git("", "pack-objects", "-q", "--stdout"));
      await board.want(id, { isPaused: false, messages: [] });
      const task = { id, prompt: "Go.", cwd: "" };
      await queue.add(
        "task",
        { format: FORMAT, board: "other", task, project: "", code, commits: [], answers: [] },
        { jobId: id },
      );
    }
    await until(async () => (await board.wanted()).length === 0);
    const letters = await board.letters(connection, "0");
    const endings = letters.flatMap(({ report }) => JSON.parse(report).ending ?? []);
    expect(Object.fromEntries(endings.map(({ result, lacksCode }) => [result.id, lacksCode ?? result.status]))).toEqual(
      {
        honest: "done",
        guessed: true,
        beyond: true,
        cached: true,
        file: true,
      },
    );
    await world.launched.says("does not prove");
  });

  test("takes a shallow clone, and keeps work past the size limit but not every batch's clone", async () => {
    const world = await queueWorld([
      { id: "small", prompt: "$ printf A > a.txt" },
      { id: "large", prompt: "$ head -c 34000000 /dev/urandom > blob" },
    ]);
    world.git("commit", "-qm", "Second", "--allow-empty");
    world.git("clone", "-q", "--depth=1", `file://${world.project}`, "../shallow");
    const worker = await world.worker();
    await world.batch("--project", "../shallow");
    const { small, large } = world.byId();
    expect(world.git("-C", "../shallow", "show", `${small.branch}:a.txt`)).toBe("A");
    expect(large).toMatchObject({ status: "failed", branch: null, error: expect.stringContaining("limit of 32 MiB") });

    world.setTasks([{ prompt: "Go." }]);
    for (let batches = 0; batches < 5; batches++) await world.batch("--fresh");
    await until(() => readdirSync(join(worker.world.state, "queue/worker1/clones")).length === 5);
    const [, branch, clone] = /kept it as (\S+) in [^:]+:(\S+)\.$/.exec(large.error);
    expect(world.git("-C", clone, "cat-file", "-s", `${branch}:blob`)).toBe("34000000");
  });
});
