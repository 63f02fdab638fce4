import fc from "fast-check";
import { expect, test } from "vitest";
import { runCommand } from "../../src/cli/tui/slash-commands.ts";
import { invocationIn } from "../../src/extensions/skills.ts";
import { SCALE, textOf } from "../support/oracles.ts";

const SEEDED = { seed: 10, numRuns: 500 * SCALE };
const gap = fc.constantFrom(" ", "  ", "\t", "\n", "\u00a0");
const words = textOf([..."a /:$\n中", "/exit"], 5).map((text) => text.trim());
const line = (name: string, between: string, argument: string) => `/${name}${between}${argument}`.trim();

function client(names: string[] = []) {
  const orders: object[] = [];
  const commands = names.map((name) => ({ name, isForUser: true }));
  const session = { submit: (order: object) => orders.push(order) };
  const conversation = { work: { main: {}, expectTurn() {} } };
  return { orders, commands, controls: { print() {}, view: { info: { commands }, session, conversation } } };
}

test("the client's own command gets all that follows its name", () =>
  fc.assert(
    fc.asyncProperty(gap, words, async (between, focus) => {
      const { orders, controls } = client(["compact"]);
      await runCommand(line("compact", between, focus), controls);
      expect(orders).toEqual([{ kind: "compact", focus }]);
    }),
    SEEDED,
  ));

test("the client sends on whatever the host would expand, and any path, and refuses a lone unknown name", () => {
  const name = fc
    .array(fc.constantFrom("git", "fix", "fit", "a-b"), { minLength: 1, maxLength: 2 })
    .map((parts) => parts.join(":"));
  return fc.assert(
    fc.asyncProperty(fc.uniqueArray(name, { maxLength: 6 }), name, gap, words, async (names, typed, between, args) => {
      const { commands, controls } = client(names);
      const outcomeOf = async (text: string) => Promise.resolve(runCommand(text, controls)).catch(() => "refused");
      const text = line(typed, between, args);
      const invocation = invocationIn(text, commands);
      if (invocation) expect([await outcomeOf(text), invocation.args]).toEqual([false, args]);
      else if (!args) expect(await outcomeOf(text)).toBe("refused");
      expect(await outcomeOf(line(`${typed}/file`, between, args))).toBe(false);
    }),
    SEEDED,
  );
});
