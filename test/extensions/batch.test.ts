import { expect, test } from "vitest";
import { batchWorld } from "../batch/support.ts";

test("tasks share one prompt, get their own folder's instructions, and never hear of the main checkout", async () => {
  const files = {
    ".gitignore": "CLAUDE.local.md\n.claude/skills/local\n",
    "AGENTS.md": "Root rules.",
    "CLAUDE.local.md": "Local rules.",
    "api/AGENTS.md": "Api rules.",
    "web/AGENTS.md": "Web rules.",
    "web/CLAUDE.md": new Uint8Array([0xff, 0xfe, 0x41, 0]),
    ".claude/commands/load.md": 'Skill {"skill":"$ARGUMENTS"}',
    ".claude/skills/shared/SKILL.md": "Shared.",
    ".claude/skills/local/SKILL.md": "Local.",
  };
  const world = await batchWorld(
    [
      { id: "api", cwd: "project/api", prompt: "/load shared", verify: "true" },
      { id: "web", cwd: "project/web", prompt: "/load local" },
    ],
    { files },
  );
  world.commitAll();
  const { status, stdout, stderr } = await world.batch();
  expect(status, stderr).toBe(0);
  const { requests } = world.model;
  expect(new Set(requests.map(({ system, body }) => system + JSON.stringify(body.tools))).size).toBe(1);
  expect(JSON.stringify(requests.map(({ body }) => body))).not.toContain(world.project);
  const [api, web] = ["shared", "local"].map((name) =>
    requests.findLast(({ prompt }) => prompt.includes(`"${name}"}`)),
  );
  expect(api.prompt.match(/\w+ rules/g)).toEqual(["Root rules", "Local rules", "Api rules"]);
  expect(web.prompt.match(/\w+ rules/g)).toEqual(["Root rules", "Local rules", "Web rules"]);
  expect(api.results[0]).toMatch(new RegExp(`in ${world.state}/.*/.claude/skills/shared:\n\nShared.$`));
  expect(web.results).toEqual(['The skill "local":\n\nLocal.']);
  expect(stdout).toContain("1 × CLAUDE.md is left out: it is not UTF-8 text; save it as UTF-8. (web)");
});
