import { expect, test } from "vitest";
import { definitionOf } from "../../src/mcp/definition.ts";
import { settingsWorld } from "../settings/support.ts";

const servers = { files: { command: "node", args: ["café.js", 8080], env: { DEBUG: true } } };

function load(text: string) {
  const world = settingsWorld();
  world.write(".mcp.json", text);
  return world.load({ isTrusting: true });
}

test("a .mcp.json with a BOM, CRLF, comments and trailing commas gives the same servers", () => {
  const loaded = load(`\ufeff// ours\r\n{\r\n"mcpServers": ${JSON.stringify(servers)},\r\n}\r\n`);
  expect(definitionOf("files", loaded).target).toMatchObject({
    argv: ["node", "café.js", "8080"],
    env: { DEBUG: "true" },
  });
  expect(loaded.notices).toEqual([]);
});

test.each([[{ servers }], [{ mcpservers: servers }], [servers]])("%j is not passed over in silence", (tree) => {
  expect(load(JSON.stringify(tree)).notices).toEqual([expect.stringMatching(/\.mcp\.json.*"mcpServers"/)]);
});

test.each([{ args: [null] }, { args: [{ a: 1 }] }, { env: { TOKEN: null } }])("%j does not become text", (more) => {
  expect(() => definitionOf("s", load(JSON.stringify({ mcpServers: { s: { command: "node", ...more } } })))).toThrow(
    /^bad (args\.0|env\.TOKEN)/,
  );
});
