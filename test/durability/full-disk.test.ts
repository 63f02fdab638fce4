import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { callsAll, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { CLI, createWorld } from "../support/world.ts";

test.skipIf(lacks("bwrap", "--dev-bind", "/", "/", "true"))(
  "when the disk fills between two calls the second waits, and the same daemon goes on once there is room",
  async () => {
    const commands = ["cat /dev/zero > $RUNTIME_HOME/filler; seq 4000", "touch second"];
    const model = await startModel(({ step }) =>
      step === 0 ? callsAll(...commands.map((command) => ["Bash", { command }])) : says(`Reply ${step}.`),
    );
    const world = createWorld({ model });
    const smallDisk = ["--dev-bind", "/", "/", "--size", "4194304", "--tmpfs", world.state, "--chdir", world.project];
    const script = `
      { echo go
        until grep -qs "Cannot write the journal" ../told; do sleep 0.05; done
        ls > ../seen; rm $RUNTIME_HOME/filler; echo again
      } | "$@" start --mode bypass 2> ../told
      "$@" stop >&2; "$@" run --continue more`;
    const argv = [...smallDisk, "sh", "-c", script, "sh", process.execPath, CLI];
    const { stdout } = await promisify(execFile)("bwrap", argv, { env: world.env, timeout: 100_000 });
    expect([world.read("../seen"), stdout]).toEqual(["", "Reply 1.\nReply 2.\n"]);
    expect(model.requests.at(-1).messages[2].text).toMatch(/\n4000$/);
  },
);
