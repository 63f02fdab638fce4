import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { calls, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { API_KEY, createWorld } from "../support/world.ts";

const healthy = () => [says("Hello"), calls("lookup", { name: "test" }), says("marmalade")];

async function findings(world, env = {}) {
  const { checks } = await world.json(["doctor"], { env });
  return Object.fromEntries(
    checks.map(({ name, status, detail, remedy }) => [name, `${status}: ${detail} ${remedy ?? ""}`]),
  );
}

test.each(["openai", "openai-responses", "anthropic"])("doctor passes a working %s endpoint", async (protocol) => {
  const model = await startModel(healthy());
  const { status, stdout } = await createWorld({ model, settings: { protocol } }).run(["doctor"]);
  for (const name of ["settings", "key", "endpoint", "reply", "tool call", "git", "ripgrep"]) {
    expect(stdout).toMatch(new RegExp(`^ok +${name} `, "m"));
  }
  expect(status).toBe(0);
  expect(model.requests[2].messages.at(-1)).toMatchObject({ role: "tool" });
});

test("doctor says which spelling of a wrong base URL works", async () => {
  const model = await startModel(() => says("Hello"));
  const world = createWorld({ model });
  for (const path of ["/v1/v1", "/api"]) {
    const found = await findings(world, { RUNTIME_BASE_URL: model.origin + path });
    expect(found.endpoint).toMatch(/^failed: .* answered 404/);
    expect(found.endpoint).toContain(`set baseUrl (RUNTIME_BASE_URL) to ${model.baseUrl}.`);
    expect(found["tool call"]).toMatch(/^skipped/);
  }
});

test("doctor says when the server speaks another protocol", async () => {
  const model = await startModel(({ protocol }) => (protocol === "anthropic" ? says("Hello") : { status: 404 }));
  const found = await findings(createWorld({ model }));
  expect(found.endpoint).toContain(`to ${model.origin}, and protocol (RUNTIME_PROTOCOL) to anthropic.`);
});

test("doctor names a refused key's variable without printing it, and fails", async () => {
  const model = await startModel([{ status: 401, body: { error: { message: `Bad key ${API_KEY}` } } }]);
  const { status, stdout } = await createWorld({ model }).run(["doctor"]);
  expect(status).toBe(1);
  expect(stdout).toContain("Check the key in RUNTIME_API_KEY");
  expect(stdout).not.toContain(API_KEY);
});

test("doctor tells of a model that calls no tool, an old git and a missing sandbox", async () => {
  const world = createWorld({ model: await startModel(() => says("Hello")) });
  chmodSync(world.write("../bin/git", "#!/bin/sh\necho git version 2.9.5\n"), 0o755);
  const found = await findings(world, { PATH: world.path("../bin") });
  expect(found["tool call"]).toMatch(/^failed: The model made no usable tool call.*Choose a model/);
  expect(found.git).toMatch(/^warning: .*too old/);
  if (process.platform === "linux") expect(found.sandbox).toMatch(/^warning: .*Install bubblewrap/);
});

test("doctor goes on to the machine when settings are broken", async () => {
  const found = await findings(createWorld({ settings: { permissions: { deny: ["Bash(rm"] } } }));
  expect(found.settings).toMatch(/^failed: .*settings.json: the rule "Bash\(rm"/);
  expect(found.key).toMatch(/^skipped/);
  expect(found.git).toMatch(/^ok: git version/);
});

test.skipIf(lacks("bwrap", "--version"))("doctor finds the sandbox, and says what to set for a model", async () => {
  const found = await findings(createWorld());
  expect(found.key).toMatch(/^failed: No model is configured.*RUNTIME_MODEL/);
  expect(found.sandbox).toMatch(/^ok/);
});
