import type { Command } from "commander";
import { expect, test } from "vitest";
import { program } from "../../src/cli/program.ts";
import { createWorld } from "../support/world.ts";

const below = (command: Command): Command[] => command.commands.flatMap((child) => [child, ...below(child)]);
const pathOf = (command: Command): string[] => (command.parent ? [...pathOf(command.parent), command.name()] : []);
const swapped = (word: string) => word.slice(0, -2) + word.at(-1) + word.at(-2);

/** What the real parser prints for these arguments. No command is carried out. */
async function said(args: string[]) {
  let output = "";
  const write = (text: string) => {
    output += text;
  };
  const root = program();
  for (const command of [root, ...below(root)]) {
    command.configureOutput({ writeOut: write, writeErr: write });
    if (command.commands.length === 0) command.action(() => {});
  }
  await root.parseAsync(args, { from: "user" }).catch(() => {});
  return output;
}

const commands = below(program()).map((command) => [pathOf(command).join(" "), command] as const);

test.each([["", program()], ...commands])("runtime %s --help has an example that parses", async (name, command) => {
  const [, example = ""] =
    /\nExamples?:\n +(?:.*\| *)?runtime (.*)/.exec(await said([...pathOf(command), "--help"])) ?? [];
  expect(example).toMatch(new RegExp(`^${name || "\\w"}`));
  expect(await said(example.split(/ [|>]/)[0].match(/"[^"]*"|'[^']*'|\S+/g))).toBe("");
});

test.each(commands)("a slip in runtime %s, or in one of its flags, gets a suggestion", async (_, command) => {
  const path = pathOf(command);
  const suggestion = (name: string) => new RegExp(`Did you mean.* ${name}\\b`);
  expect(await said([...path.slice(0, -1), `${command.name()}x`])).toMatch(suggestion(command.name()));
  const required = command.options.filter(({ mandatory }) => mandatory).flatMap(({ long }) => [long, "1"]);
  for (const { long } of command.options.filter(({ hidden }) => !hidden)) {
    const slip = swapped(long) === long ? `${long}x` : swapped(long);
    expect(await said([...path, ...required, slip])).toMatch(suggestion(long));
  }
});

test("help lists the flags for settings only where they have a bearing, though every command takes them", async () => {
  expect(await said(["run", "--help"])).toContain("--budget");
  expect(await said(["approve", "--help"])).not.toContain("--budget");
  expect(await said(["approve", "g-1", "--budget", "1"])).toBe("");
});

test("a slip exits with status 2", async () => {
  const { status, stderr } = await createWorld().run(["stats", "x", "--jsno"]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("Did you mean --json?")]);
});
