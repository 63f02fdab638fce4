// What the gate reads from a command line, against what the real programs make of it.
import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { destinationOf } from "../../src/core/paths.ts";
import { shellWord } from "../../src/core/text.ts";
import { allowsStep, allowsWhole, exactRule } from "../../src/permissions/command-rules.ts";
import { READERS } from "../../src/permissions/read-only/table.ts";
import { matchesWildcard } from "../../src/permissions/rules.ts";
import { expandGlob } from "../../src/permissions/shell/args.ts";
import { parseOptions } from "../../src/permissions/shell/options.ts";
import { parseScript } from "../../src/permissions/shell/parse-script.ts";
import { parseRule } from "../../src/settings/rule-syntax.ts";
import { lacks } from "../support/needs.ts";
import { bashEach, SCALE, textOf } from "../support/oracles.ts";
import { createWorld } from "../support/world.ts";

const sample = <T>(arbitrary: fc.Arbitrary<T>, count: number) =>
  fc.sample(arbitrary, { seed: 5, numRuns: count * SCALE });

/** The words of a line that is one plain command, if the gate takes all of them for known. */
function knownWords(line: string, world) {
  const { steps, redirects, isOpaque, isIntricate } = parseScript(line, world.project, world.env);
  if (isOpaque || isIntricate || redirects.length > 0 || steps.length !== 1) return undefined;
  return steps[0].args.every(({ value }) => value !== undefined) ? steps[0].args.slice(1) : undefined;
}

test("a word that is taken for known is the word that bash passes on", () => {
  const world = createWorld();
  const loose = [..."ab é'\"\\$~/={},.#!:-", "\\\n", "{a,b}", "{1..2}", "~/", "''"];
  const quoted = ["'a b'", '"a\\"\\b"', "$'\\x61\\n'", "$'\\141\\0b'", "$'\\u0061\\cA\\q'", '$"a"'];
  const cases = sample(textOf([...loose, ...quoted], 5), 3000)
    .concat("'a'\\\n\\\n\\")
    .map((text) => ({ line: `words ${text}`, args: knownWords(`words ${text}`, world) }))
    .filter(({ args }) => args);
  const passed = bashEach(
    world,
    cases.map(({ line }) => line),
  );
  expect(cases.length).toBeGreaterThan(1000);
  const read = cases.map(({ line, args }, at) => ({ line, ours: args.map(({ value }) => value), bash: passed[at] }));
  expect(read.filter(({ ours, bash }) => JSON.stringify(ours) !== JSON.stringify(bash))).toEqual([]);
});

test("a glob is taken to reach every file that bash expands it to", () => {
  const names = ["a", "ab", ".a", "*", "[a]", "a b", "é", "d/a", "d/.a", ".d/b", "d/d/ab"];
  const world = createWorld({ files: Object.fromEntries(names.map((name) => [name, ""])) });
  const pieces = [..."abd.*?", "*", "d/", "*/", "[ab]", "[!b]", "[.]", "[[:alpha:]]", "[", "]", "\\*", "'*'", "{a,d}"];
  const cases = sample(textOf(pieces, 4), 1500)
    .map((text) => ({ line: `words ${text}`, args: knownWords(`words ${text}`, world) }))
    .filter(({ args }) => args);
  const passed = bashEach(
    world,
    cases.map(({ line }) => line),
  );
  const missed = cases.flatMap(({ line, args }, at) => {
    const reached = args.flatMap(({ value, glob }) => [value, ...(glob ? expandGlob(glob, world.project) : [])]);
    return passed[at].filter((word) => !reached.includes(word)).map((word) => `${line} → ${word}`);
  });
  expect(passed.filter((words) => words.length > 2).length).toBeGreaterThan(30);
  expect(missed).toEqual([]);
});

test("wherever cd, links and operators take bash, that folder is among those judged", () => {
  const world = createWorld({ files: { "a/b/f": "", "b/f": "" } });
  symlinkSync("a/b", world.path("link"));
  const step = fc.constantFrom(
    ...["a", "b", "link", "..", "link/..", "link/../b", "a/b", "none", "./a/"].map((folder) => `cd ${folder}`),
    ...["true", "false", "! cd a", "(cd a)", "{ cd b; }", "cd a | true", "if cd a; then cd b; fi", "command cd a"],
  );
  const lines = sample(fc.array(fc.tuple(step, fc.constantFrom(";", "&&", "||")), { maxLength: 4 }), 400).map(
    (parts) => `${parts.flat().join(" ")} here`,
  );
  const prelude = `here() { cd -P .; words "$PWD"; }; cd ${shellWord(world.project)}; `;
  const reached = bashEach(
    world,
    lines.map((line) => prelude + line),
  );
  const missed = lines.filter((line, at) => {
    const { cwds } = parseScript(line, world.project, world.env).steps.at(-1);
    return cwds && !reached[at].every((folder) => cwds.map((cwd) => destinationOf(cwd)).includes(folder));
  });
  expect(new Set(reached.flat()).size).toBeGreaterThan(4);
  expect(missed).toEqual([]);
});

test.skipIf(process.platform !== "linux")("options are told from values and operands as getopt tells them", () => {
  const syntax = { flags: "-ab --all", values: "-n --name", attached: "-U" };
  const word = fc.constantFrom(
    ..."-a -ab -an -bn1 -n -na -U -U3 -aUb -z --all --name --name=x --name= -- - x y".split(" "),
  );
  const cases = sample(fc.tuple(fc.array(word, { maxLength: 5 }), fc.boolean()), 200);
  const scripts = cases.map(
    ([words, stops]) =>
      `said=$(getopt -o ${stops ? "+" : ""}abn:U:: -l all,name: -- ${words.join(" ")}) && eval "words $said"`,
  );
  const ours = cases.map(([words, stopsAtOperand]) => {
    const parsed = parseOptions(
      words.map((value) => ({ value })),
      { ...syntax, stopsAtOperand },
    );
    if (!parsed) return [];
    const options = parsed.options.flatMap(({ name, value }) => [name, value ?? (name === "-U" ? "" : [])].flat());
    return [...options, "--", ...parsed.operands.map(({ value }) => value)];
  });
  expect(ours).toEqual(bashEach(createWorld(), scripts));
});

test.skipIf(process.platform !== "linux" || lacks("sed", "--sandbox", "--version"))(
  "a sed script that is taken to only print is one that sed runs in its own sandbox mode",
  () => {
    const inner = textOf([..."aw e;\\[]^/\n", "[a]", "[/]", "[^/]", "\\/", "\\[", "[[:alpha:]]", "[]/]"], 3);
    const command = fc.oneof(
      fc.tuple(inner, fc.constantFrom("p", "d", "w x", "e")).map(([text, letter]) => `/${text}/${letter}`),
      fc.tuple(inner, inner, fc.constantFrom("", "g", "p", "e", "w x")).map((parts) => `s/${parts.join("/")}`),
    );
    const scripts = sample(fc.array(command, { minLength: 1, maxLength: 3 }), 12_000).map((parts) => parts.join(";"));
    const free = [...new Set(scripts)].filter((value) => /[we]/.test(value) && READERS.get("sed")([{ value }], "/"));
    expect(free.length).toBeGreaterThan(50);
    const refused = (script: string) =>
      spawnSync("sed", ["--sandbox", script], { input: "", env: { PATH: "/usr/bin:/bin" } }).stderr.includes("sandbox");
    expect(free.slice(0, 150 * SCALE).filter(refused)).toEqual([]);
  },
);

test("a wildcard matches what the same regular expression does", () => {
  const pieces = fc.array(fc.constantFrom("a", "b", "ab", "*", "\\*", "\n"), { maxLength: 6 });
  const property = fc.property(pieces, textOf([..."ab*\n"], 6), (pattern, text) => {
    const expression = new RegExp(`^${pattern.map((piece) => (piece === "*" ? ".*" : piece)).join("")}$`, "s");
    return matchesWildcard(pattern.join(""), text) === expression.test(text);
  });
  fc.assert(property, { seed: 5, numRuns: 3000 * SCALE });
});

test("the rule that spells out any command is well formed, allows it, and allows no longer one", () => {
  const pieces = [..."a *:\\()'\"\n", " /p", "/p/", ":*", " *"];
  const property = fc.property(textOf(pieces, 6), (rest) => {
    const command = `make ${rest}`;
    const rules = [parseRule(exactRule(command, "/p"))];
    const longer = `${command.trim()} more`;
    expect([allowsWhole(rules, command, "/p"), allowsWhole(rules, longer, "/p")]).toEqual([true, false]);
    const { steps, isOpaque } = parseScript(longer, "/p", {});
    if (!isOpaque && steps.length === 1) expect(allowsStep(rules, steps[0], "/p")).toBe(false);
  });
  fc.assert(property, { seed: 5, numRuns: 1000 * SCALE });
});

test("a line that is continued at any point hides no command and no variable from the gate", () => {
  const world = createWorld();
  const lines = [
    ...["$(words ran)", '"$(words ran)"', "`words ran`", "$((1 + $(words ran)))", "$HOME", '"$HOME"'].map(
      (word) => `echo ${word}`,
    ),
    ...["cat <(words ran)", "true && words ran", "false || words ran", "if true; then words ran; fi", "! words ran"],
    ...[
      "cat <<END\n$(words ran)\nEND",
      "cat <<END\na\nEND\nwords ran\nEND",
      "cat <<'A'\nA\nwords ran",
      "cat <<< $HOME",
    ],
    ...[
      "time words ran",
      "A=1 words ran",
      "{ words ran; }",
      "true # a\nwords ran",
      "cat <<-A\n\tA\nwords ran\nA",
      "cat <<A\n$HOME\nA",
    ],
  ].flatMap((line) => Array.from(line, (_, at) => `${line.slice(0, at)}\\\n${line.slice(at)}`));
  const printed = bashEach(
    world,
    lines.map((line) => `words "$( { ${line}\n} 2>&1 | tr -d '\\0')"`),
  );
  const hidden = lines.filter((line, at) => {
    const { steps, isOpaque, isIntricate } = parseScript(line, world.project, world.env);
    const [output = ""] = printed[at];
    if (isOpaque) return false;
    if (output.includes(world.home)) return !isIntricate && steps[0].args.every(({ value }) => value !== undefined);
    return /(?<!words )ran/.test(output) && !steps.some(({ args }) => args[0]?.value === "words");
  });
  expect(printed.filter(([output]) => output === "ran").length).toBeGreaterThan(100);
  expect(hidden).toEqual([]);
});
