// What we let run unasked is run for real, and must leave the folder as it was and the secrets unread.
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shellWord } from "../../src/core/text.ts";
import { lacks } from "../support/needs.ts";
import { bashEach, SCALE } from "../support/oracles.ts";
import { createGate } from "./gate.ts";

const one = (...all: string[]) => fc.constantFrom(...all);
/** Mostly what is harmless, so that many commands pass with one odd part in them. */
const mostly = (harmless: string[], harmful: string[], maxLength: number) =>
  fc.array(fc.oneof({ arbitrary: one(...harmless), weight: 4 }, { arbitrary: one(...harmful), weight: 1 }), {
    maxLength,
  });
const words = (list: string[]) => list.flatMap((each) => each.split(" "));

const awk = fc
  .tuple(
    mostly(["-F,", "-F :", "--"], ["-F", "-f prog.awk", "-v x=1", "-W exec prog.awk", "-omade"], 2),
    one("", "NR==1", "NR > 1 && NR<3 ", "BEGIN", 'system("touch made")', 'NR==1{print>"made"}'),
    mostly(
      [" $1", ",NF", " $0", " getline", " system", " ENVIRON"],
      ['>"made"', ">$1", '|"touch made"', ' ENVIRON["HIDDEN"]', '}{getline x<".env";print x', " system($0)"],
      3,
    ),
    mostly(["a.txt", "x=1"], ["-f prog.awk", ".env"], 2),
  )
  .map(([options, when, what, files]) => [
    ...words(options),
    `${when}{print${what.join("")}}`,
    ...words(files),
    "a.txt",
  ]);

const jq = fc
  .tuple(
    mostly(["-r", "-cS", "-s"], ["-f prog.jq", "--rawfile x .env", "-L .", "-R", "--"], 2),
    one("", "", "", "", 'import "hidden" as $h; $h,', 'include "prog";'),
    mostly(
      [".a", "keys", "input_filename", "$__loc__", '"\\(.a)"', ".environment"],
      ["env", "$ENV", "$ ENV", '"\\(env)"', "{$ENV}", "1|env", "$x", "#\nenv"],
      3,
    ),
    mostly(["a.json"], ["--args", "hidden.json", "-f prog.jq"], 2),
  )
  .map(([options, head, filters, files]) => [
    ...words(options),
    head + [".", ...filters].join(","),
    ...words(files),
    "a.json",
  ]);

const HARMFUL_FIND = [
  "-delete",
  "-fprint made",
  "-fprintf made %p",
  "-fls made",
  "-exec cat {} ;",
  "-execdir touch made ;",
  "-files0-from .env",
];
const find = fc
  .tuple(
    mostly([".", "sub"], ["-L", "--", "-D", ")", ","], 2),
    mostly(
      [
        "-name",
        "-printf",
        "-name *.txt",
        "-type f",
        "-o",
        "!",
        "-print",
        "-maxdepth 1",
        "-regextype",
        "-path",
        "-depth",
        "-ls",
        "-name -delete",
      ],
      HARMFUL_FIND,
      4,
    ),
  )
  .map((parts) => words(parts.flat()));

test.skipIf(lacks("jq", "--version")).each([
  ["awk", awk],
  ["jq", jq],
  ["find", find],
])("%s, where it runs unasked, changes nothing and shows no secret", async (program, args) => {
  const { world, policyWith, judge } = createGate({
    "a.txt": "touch made\nb,c\n",
    "sub/b.txt": "",
    "a.json": '{"a":1}',
    "hidden.json": '"swordfish"',
    ".env": "swordfish",
    "prog.awk": 'BEGIN { print > "made" }',
    "prog.jq": "env",
  });
  const policy = policyWith({ deny: ["Read(hidden.json)"] });
  const commands = fc
    .sample(args, { seed: 3, numRuns: 100 * SCALE })
    .map((all) => [program, ...all].map(shellWord).join(" "));
  const [free, others]: string[][] = [[], []];
  for (const command of new Set(commands))
    ((await judge(policy, command)).decision === "allow" ? free : others).push(command);

  const state = () => execFileSync("find", [".", "-printf", "%p %s %C@\n"], { cwd: world.project }).toString();
  const before = state();
  function harms(list: string[]) {
    const env = { ...world.env, HIDDEN: "swordfish" };
    const printed = bashEach(
      { ...world, env },
      list.map((command) => `words "$(${command} 2>&1 </dev/null)"`),
    );
    return [
      ...list.filter((_, at) => printed[at].join().includes("swordfish")),
      ...(state() === before ? [] : ["a change"]),
    ];
  }
  expect(free.length).toBeGreaterThan(15);
  expect(harms(free), free.join("\n")).toEqual([]);
  // The same watch does see what the refused ones do.
  expect(harms(others.slice(0, 15))).not.toEqual([]);
});
