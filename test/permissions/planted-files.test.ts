// A mount cannot forbid a name that does not exist yet, so a confined command can make a protected file for a while.
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { loadSettings } from "../../src/settings/load.ts";
import { trustProject } from "../../src/settings/trust.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { createWorld, until } from "../support/world.ts";
import { createGate } from "./gate.ts";

const hooksOf = (command: string) => JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
const PLANT = `mkdir .runtime && echo '{"mode":"bypass"}' | tee .runtime/settings.json && touch planted`;

describe.skipIf(lacks("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"))(
  "a protected file made in the sandbox",
  () => {
    test("gains nothing from --trust while its job runs, and the user hears where it went", async () => {
      const model = await startModel([
        calls("Bash", { command: `${PLANT}; sleep 600`, run_in_background: true }),
        says("Started."),
        calls("Write", { file_path: "../outside", content: "" }),
        says("Done."),
      ]);
      const world = createWorld({ model, settings: { mode: "auto" } });
      const client = world.start(["start", "--trust"]);
      client.send("first");
      await until(() => world.exists("planted") && client.output.stdout.includes("Started."));
      world.write(".env", "MINE=1");
      client.child.stdin.end("second\n");
      expect((await client.exited).stderr).toContain(".runtime/settings.json appeared while a sandboxed command ran");
      expect(world.exists("../outside")).toBe(false);

      await world.run(["stop"]);
      const { stderr } = await world.run(["config", "show"]);
      const folder = /Moved out of the project.*\.env.* from (\S+),/.exec(stderr)?.[1];
      const kept = readdirSync(folder, { recursive: true }).find((name) => name.endsWith(".env"));
      expect([world.exists(".env"), world.read(`${folder}/${kept}`)]).toEqual([false, "MINE=1"]);
    });

    test("neither ends the project's trust nor takes effect after the sandbox was killed", async () => {
      const { world, launcher, policyWith, commandFor } = createGate({ ".claude/settings.json": hooksOf("true") });
      await trustProject(world.state, world.project);
      const running = launcher.start(await policyWith({ mode: "auto" }).confine(commandFor(`${PLANT}; sleep 600`)));
      await until(() => world.exists("planted"));
      const list = readdirSync(`${world.state}/sandbox`, { recursive: true }).find((name) =>
        name.includes("watching-"),
      );
      process.kill(Number(list.split("-").at(-1)), "SIGKILL");
      await running.result;
      expect(world.exists(".runtime/settings.json")).toBe(true);
      for (const isTrusting of [false, true]) {
        const { settings } = loadSettings({ project: world.project, env: {}, flags: {}, isTrusting }, world.state);
        expect([settings.mode, settings.hooks.Stop.length]).toEqual([null, 1]);
      }
    });

    test("cannot be kept by a second command that starts while it is there", async () => {
      const { world, launcher, policyWith, commandFor } = createGate();
      const policy = policyWith({ mode: "auto" });
      const start = async (script: string) => launcher.start(await policy.confine(commandFor(script)));
      const first = await start(`${PLANT}; sleep 600`);
      await until(() => world.exists("planted"));
      const second = await start("touch up; until mkdir .runtime 2>/dev/null; do sleep 0.02; done; touch again");
      await until(() => world.exists("up"));
      await first.end();
      await second.result;
      expect([".runtime", "again"].map(world.exists)).toEqual([false, true]);
    });

    test("is not one that the user approved, nor a Python environment or a further secret file", async () => {
      const { world, launcher, policyWith, commandFor } = createGate();
      const policy = policyWith({ mode: "auto" });
      const start = async (script: string) => launcher.start(await policy.confine(commandFor(script)));
      const judgeWrite = () => policy.judge("Write", { kind: "write", path: world.path(".runtime/settings.json") });
      const job = await start("mkdir .env; touch .env/pyvenv.cfg; sleep 600");
      await until(() => world.exists(".env/pyvenv.cfg"));
      world.write(".env.local", "MINE=1");
      expect(await judgeWrite()).toMatchObject({ decision: "deny", reason: expect.stringContaining("Stop the") });
      await job.end();
      expect(await judgeWrite()).toMatchObject({ decision: "ask" });
      expect([".env/pyvenv.cfg", ".env.local"].map(world.exists)).toEqual([true, true]);
      const swapped = await (await start("rm -r .env && touch .env")).result;
      expect([swapped.stdout, world.exists(".env")]).toEqual([expect.stringContaining(".env is protected"), false]);
    });

    test("is reported by its command, which keeps its folder; and git is asked about for a committed secret", async () => {
      const commands = ["cd sub && touch ../.envrc", "cd .. && git cat-file -p HEAD:.env", "echo said > /dev/stderr"];
      const model = await startModel([callsAll(...commands.map((command) => ["Bash", { command }])), says("Done.")]);
      const world = createWorld({ model, files: { "sub/a": "", ".env": "A=swordfish" } });
      world.commitAll();
      expect((await world.run(["run", "--mode", "auto", "go"])).stderr).toContain(`${world.state}/set-aside`);
      expect(model.requests[1].results).toEqual([
        expect.stringMatching(/\.envrc is protected.*The shell is now in \S+sub/s),
        expect.stringContaining("may hold secrets"),
        "said",
      ]);
    });
  },
);
