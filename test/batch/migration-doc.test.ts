import { execFile } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { CLI, createWorld } from "../support/world.ts";
import { obedient, write } from "./obedient.ts";

const port = (name: string) =>
  `Read {"file_path":"src/${name}.js"}\n${write(`src/${name}.js`, `require('./logger.js').logger.info('${name} ready');\n`)}`;

function scriptFor(prompt: string) {
  if (prompt.startsWith("Add")) return write("src/logger.js", "exports.logger = { info: console.log };\n");
  return prompt.startsWith("Delete") ? "$ rm src/old-log.js" : port(/src\/(\w+)/.exec(prompt)[1]);
}

test.skipIf(lacks("bwrap", "--dev-bind", "/", "/", "true"))(
  "the commands of docs/migration.md end in a merged migration",
  async () => {
    const model = await startModel((request) => obedient({ ...request, prompt: scriptFor(request.prompt) }));
    const world = createWorld({ model });
    world.write("../home/.gitconfig", "[user]\nname = test\nemail = test@localhost\n");
    chmodSync(world.write("../bin/runtime", `#!/bin/sh\nexec node '${CLI}' "$@"\n`), 0o755);
    const page = readFileSync(new URL("../../docs/migration.md", import.meta.url), "utf8");
    const commands = [...page.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block).join("");

    const env = { ...world.env, PATH: `${world.root}/bin:${world.env.PATH}` };
    const { stdout } = await promisify(execFile)("bash", ["-ec", commands], { cwd: world.project, env });

    expect(stdout).toContain("Canary: 2 of 2 passed");
    expect(stdout).toContain("5 tasks: 5 verified (2 from earlier runs)");
    expect(stdout).toContain("+require('./logger.js').logger.info('orders ready');");
    expect(world.git("-C", "shop", "grep", "-l", "logger").split("\n")).toHaveLength(4);
    expect(world.exists("shop/src/old-log.js")).toBe(false);
    expect(world.git("-C", "shop", "branch")).toBe("* main");
    expect(world.read("results.csv")).toContain('"removal","verified"');
  },
);
