import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { createWorld } from "./support/world.ts";

/** The first column of the architecture page's table, from the top. */
const layers = [...readFileSync("docs/architecture.md", "utf8").matchAll(/^\| (`[^|]+)\|/gm)].map(([, cell]) =>
  cell.match(/\w+/g),
);
const folders = layers.flat();
const rowOf = (folder) => layers.findIndex((layer) => layer.includes(folder));

test("the architecture page gives every folder of src one layer", () => {
  expect(folders.toSorted()).toEqual(readdirSync("src").sort());
});

test("the linter refuses exactly the imports that do not point down that page's table", () => {
  const world = createWorld({ files: { "biome.json": readFileSync("biome.json") } });
  const expected = [];
  for (const from of folders) {
    for (const to of folders.filter((folder) => folder !== from)) {
      const sources = {
        [`src/${from}/${to}.ts`]: `import type { A } from "../${to}/a.ts";\nexport type B = A;\n`,
        [`src/${from}/inner/${to}.ts`]: `await import("../../${to}/inner/a.ts");\n`,
      };
      for (const [file, source] of Object.entries(sources)) world.write(file, source);
      if (rowOf(to) <= rowOf(from)) expected.push(...Object.keys(sources));
    }
  }
  const args = ["lint", "--vcs-enabled=false", "--reporter=github", "--max-diagnostics=none"];
  const { stdout } = spawnSync(resolve("node_modules/.bin/biome"), args, {
    cwd: world.project,
    env: world.env,
    encoding: "utf8",
  });
  const refused = [...stdout.matchAll(/::error title=lint\/style\/noRestrictedImports,file=[^,]*?(src\/[^,]+)/g)];
  expect(refused.map(([, file]) => file).sort()).toEqual(expected.sort());
});
