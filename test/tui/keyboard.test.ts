import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { keyboard, PASTE_END, PASTE_START } from "../../src/cli/tui/keyboard.ts";
import { SCALE, textOf } from "../support/oracles.ts";

/** The keyboard's waits, which end only when the test lets time pass. */
const sleepers = vi.hoisted(() => [] as (() => void)[]);
vi.mock("node:timers/promises", async (original) => ({
  ...(await original()),
  setTimeout: () => new Promise<void>((wake) => sleepers.push(wake)),
}));

async function passTime() {
  for (const wake of sleepers.splice(0)) wake();
  for (let turn = 0; turn < 3; turn++) await nextTurn();
}

/** What is passed on for bursts of keys. Within a burst, each chunk comes before a wait is over. */
async function heard(bursts: string[][][]) {
  const keys: string[] = [];
  const press = keyboard((key) => keys.push(key));
  for (const chunks of bursts) {
    for (const chunk of chunks) {
      chunk.forEach(press);
      await passTime();
    }
    for (let count = -1; count < keys.length || sleepers.length > 0; await passTime()) count = keys.length;
  }
  return keys;
}

const SEEDED = { seed: 5, numRuns: 200 * SCALE };
const line = textOf([..."a 字😀\t/@"], 6);

test("unmarked lines, in chunks of any size, are one whole paste and press no key", async () => {
  const lines = fc.tuple(line, fc.array(line, { maxLength: 5 }), line.filter(Boolean), fc.constantFrom([], [""]));
  const ending = fc.constantFrom("\r", "\r\n", "\n");
  const property = fc.asyncProperty(lines, ending, fc.integer({ min: 8, max: 40 }), async (all, end, size) => {
    const keys = [...all.flat().join(end)];
    const chunks = keys.flatMap((_, at) => (at % size === 0 ? [keys.slice(at, at + size)] : []));
    expect(await heard([chunks])).toEqual([PASTE_START + keys.join("") + PASTE_END]);
  });
  await fc.assert(property, SEEDED);
});

test("keys that are typed, and pastes that the terminal marks, pass unchanged and in order", async () => {
  const key = fc.constantFrom("a", "字", "\t", "\x7f", "\x03", "\x1b[A", `${PASTE_START}a\rb${PASTE_END}`);
  const burst = fc.oneof(
    fc.tuple(fc.array(key, { maxLength: 4 }), fc.constantFrom([], ["\r"])).map((parts) => parts.flat()),
    fc.constant(["\n"]),
  );
  const property = fc.asyncProperty(fc.array(burst, { maxLength: 5 }), async (bursts) => {
    expect(await heard(bursts.map((keys) => [keys]))).toEqual(bursts.flat());
  });
  await fc.assert(property, SEEDED);
});
