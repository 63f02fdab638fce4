import { expect, test } from "vitest";
import { jobOf } from "../support/gates.ts";
import { calls, says, startModel } from "../support/model.ts";
import { createWorld, isRunning, until } from "../support/world.ts";

test("beside a command that never stops printing, sessions come and go, each ending only its own processes", async () => {
  const commands = {
    flood: "echo $$ > flood.tmp; mv flood.tmp flood; while :; do head -c 1000000 /dev/zero; sleep 0.02; done",
    brief: "sleep 600 & echo $! > brief",
  };
  const model = await startModel((request) => {
    const command = commands[jobOf(request)];
    return command && request.step === 0 ? calls("Bash", { command }) : says("Done.\n".repeat(50_000));
  });
  const world = createWorld({ model, settings: { mode: "bypass" } });
  world.start(["start"], { input: "flood\n" });
  await until(() => world.exists("flood"));
  const { pid } = await world.json(["status"]);

  expect((await world.run(["run", "brief"])).status).toBe(0);
  await until(() => !isRunning(Number(world.read("brief"))));

  // As with `| head -1`: the reader leaves in the middle of the answer.
  const piped = world.start(["run", "--json", "talk"]);
  piped.child.stdout.once("data", () => piped.child.stdout.destroy());
  expect(await piped.exited).toMatchObject({ status: 0, stderr: "" });

  expect([(await world.json(["status"])).pid, isRunning(Number(world.read("flood")))]).toEqual([pid, true]);
});
