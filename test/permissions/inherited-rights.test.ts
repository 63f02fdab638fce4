import { expect, test } from "vitest";
import { batchWorld } from "../batch/support.ts";
import { jobOf, never, task } from "../support/gates.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";

test("the children of a read-only and of a restricted agent gain nothing when a killed run goes on", async () => {
  let isKilled = false;
  const model = await startModel((request) => {
    const job = jobOf(request);
    if (request.step > 0) return says("Done.");
    if (job === "parent")
      return callsAll(...["researcher", "narrow"].map((type) => task(type, { subagent_type: type })));
    if (!job.startsWith("below")) return callsAll(task(`below-${job}`, { subagent_type: "coder" }));
    if (!isKilled) return never();
    return callsAll(
      ["Write", { file_path: "made", content: "" }],
      ["Bash", { command: "touch made" }],
      ["Read", { file_path: "seen" }],
    );
  });
  const files = { seen: "text", ".runtime/agents/narrow.md": "---\ndescription: Reads\ntools: Read, Task\n---\n" };
  const world = createWorld({ model, files, settings: { mode: "bypass" } });
  const killed = world.start(["run", "parent"]);
  await until(() => model.requests.length === 5);
  killed.child.kill("SIGKILL");
  await killed.exited;

  isKilled = true;
  expect((await world.run(["run", "--continue"])).status).toBe(0);
  const told = model.requests.filter((request) => jobOf(request).startsWith("below") && request.step > 0);
  const refused = expect.stringMatching(/read-only|no tool named/);
  expect(told.map(({ results }) => results)).toEqual([0, 1].map(() => [refused, refused, "1\ttext"]));
  expect(world.exists("made")).toBe(false);
});

test("a deny rule still holds for the rest of the turn in which its file breaks", async () => {
  const model = await startModel(({ step }) => {
    if (step > 0) return says("Done.");
    world.write(".runtime/settings.json", '{"permissions": {"deny": [');
    return calls("Bash", { command: "touch made" });
  });
  const files = { ".runtime/settings.json": '{"permissions": {"deny": ["Bash(touch:*)"]}}' };
  const world = createWorld({ model, files, settings: { mode: "bypass" } });
  await world.run(["start"], { input: "go\n" });
  expect([model.requests[1].results, world.exists("made")]).toEqual([[expect.stringContaining("deny rule")], false]);
});

test("a batch in a sub-folder is held to the repository's deny rules in each worktree", async () => {
  const reads = ["../secrets/key", "private/key"].map((file_path) => `Read ${JSON.stringify({ file_path })}`);
  const permissions = { deny: ["Read(secrets/**)", "Read(**/app/private)"] };
  const files = {
    ".runtime/settings.json": JSON.stringify({ permissions }),
    "secrets/key": "swordfish",
    "app/private/key": "swordfish",
  };
  const prompt = [...reads, 'Grep {"pattern":"sword","path":".."}', "$ grep -rs sword ..; true"].join("\n");
  const world = await batchWorld([{ prompt }], { files });
  world.commitAll();
  await world.run(["batch", world.file, "--mode", "auto", "--out", "-"], { cwd: world.path("app") });
  const denied = expect.stringContaining("deny rule");
  expect(world.model.requests.slice(1, 4).flatMap(({ results }) => results)).toEqual([denied, denied, "No matches."]);
  expect(JSON.stringify(world.model.requests.at(-1).body)).not.toContain("swordfish");
});
