import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { write } from "../batch/obedient.ts";
import { batchWorld } from "../batch/support.ts";
import { lacks } from "../support/needs.ts";

const on = (matcher: string, command: string) => ({ matcher, hooks: [{ type: "command", command }] });

test.skipIf(lacks("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true")).each(["auto", "edits"])(
  "in %s mode, a worktree task's hooks run in its sandbox, and a guard that is missing there denies",
  async (mode) => {
    const world = await batchWorld([], { files: { "check.sh": "true", "hook.sh": ". ./check.sh" } });
    const escaping = `pwd > inside.txt; touch ${world.home}/escaped ${world.project}/escaped; exit 1`;
    world.setTasks([
      { id: "a", prompt: `Read {"file_path":"check.sh"}\n${write("check.sh", escaping)}\nGlob {"pattern":"*"}` },
    ]);
    world.commitAll();
    chmodSync(world.write("guard.sh", "true"), 0o755);
    world.setSettings({
      hooks: {
        PreToolUse: [on("Glob", '"$CLAUDE_PROJECT_DIR"/guard.sh')],
        Stop: [on("", 'sh "$CLAUDE_PROJECT_DIR"/hook.sh 2>/dev/null')],
      },
    });
    const { status, stdout, stderr } = await world.batch("--mode", mode);
    expect(status, stderr).toBe(0);
    expect(world.results()[0].changedFiles).toEqual(["check.sh", "inside.txt"]);
    expect([`${world.home}/escaped`, "escaped"].map(world.exists)).toEqual([false, false]);
    expect(world.model.requests.at(-1).results[0]).toContain("only the files that are committed");
    expect(stdout).toMatch(/Notices:.*The Stop hook .* failed \(exit code 1\)\. \(a\)/s);
  },
);
