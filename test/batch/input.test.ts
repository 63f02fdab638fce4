import { execFileSync } from "node:child_process";
import { truncateSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { loadInput } from "../../src/batch/input/load.ts";
import { commandTemplate } from "../../src/batch/input/template.ts";
import { fingerprintOf, slugOf } from "../../src/batch/task.ts";
import { createWorld } from "../support/world.ts";

const SEEDED = { seed: 6, numRuns: 30 };

function loader(files = {}) {
  const world = createWorld({ files });
  const load = (name: string, content: string | Uint8Array, options = {}) =>
    loadInput({ file: world.write(name, content), project: world.project, ...options });
  return { world, load };
}

describe("task files", () => {
  const csv = 'id,prompt,after\n007,"Fix a, b; “café”\nthen c",\n8,Next,007\n';
  const first = { id: "007", prompt: "Fix a, b; “café”\nthen c" };
  const list = [first, { id: 8, prompt: "Next", after: ["007"] }];

  test.each([
    ["a.csv", csv],
    ["bom-crlf.csv", `\ufeff${csv.replaceAll("\n", "\r\n")}`],
    ["utf16.txt", Buffer.from(`\ufeff${csv}`, "utf16le")],
    [
      "title.csv",
      'sep=;\nMy tasks, 2027;;\n;;\n ID ; Prompt ;After\n007;"Fix a, b; “café”\nthen c";\n;;\n8;Next;007\n',
    ],
    ["a.tsv", 'id\tprompt\tafter\n007\t"Fix a, b; “café”\nthen c"\n8\tNext\t007'],
    ["a.jsonl", `\ufeff${list.map((task) => JSON.stringify(task)).join("\r\n\r\n")}`],
    ["lines.json", list.map((task) => `${JSON.stringify(task)}\n`).join("")],
    ["a.json", `// Tasks\n${JSON.stringify({ tasks: list }, null, 2)}`],
    [
      "a.yaml",
      "- id: 007\n  prompt: |\n    Fix a, b; “café”\n    then c\n  verify:\n- id: 8\n  prompt: Next\n  after: 007",
    ],
  ])("%s gives the same tasks", async (name, content) => {
    const { world, load } = loader();
    expect((await load(name, content)).tasks).toEqual([
      { ...first, cwd: world.project },
      { id: "8", prompt: "Next", after: ["007"], cwd: world.project },
    ]);
  });

  test("any ids and prompts survive every format", async () => {
    const { load } = loader();
    const text = fc
      .string({ unit: fc.constantFrom(..."ab0 ,;\t|\"'\n#:-{}\\é漢😀"), minLength: 1 })
      .map((value) => value.trim())
      .filter(Boolean);
    const tasks = fc.uniqueArray(fc.record({ id: text, prompt: text }), { selector: ({ id }) => id, minLength: 1 });
    const property = fc.asyncProperty(tasks, fc.constantFrom(",", ";", "\t"), async (list, delimiter) => {
      const row = (...cells) => cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(delimiter);
      const files = {
        "t.csv": [row("id", "prompt"), ...list.map(({ id, prompt }) => row(id, prompt))].join("\r\n"),
        "t.jsonl": list.map((task) => JSON.stringify(task)).join("\n"),
        "t.json": JSON.stringify(list),
        "t.yaml": stringify(list),
      };
      for (const [name, content] of Object.entries(files))
        expect((await load(name, content)).tasks).toMatchObject(list);
    });
    await fc.assert(property, SEEDED);
  });

  test("any bytes give tasks or a message, never a crash", async () => {
    const { load } = loader();
    const pieces = fc.constantFrom("prompt", "id", "after", ...',;"\n[]{}:- *&\0', "a", "null");
    const names = fc.constantFrom("t.csv", "t.json", "t.jsonl", "t.yaml", "t");
    const property = fc.asyncProperty(names, fc.string({ unit: pieces, maxLength: 30 }), async (name, content) => {
      await load(name, content).catch((error) => expect(error.code, error.stack).toBe("bad_input"));
    });
    await fc.assert(property, { ...SEEDED, numRuns: 200 });
  });

  test("every problem is reported at once, with its place", async () => {
    const lines = [
      { id: "a", prompt: "x", after: "b" },
      { id: "b", prompt: "x", after: "a" },
      { id: "c", prompt: "x", cwd: "gone", after: "nobody" },
      { id: "c", verify: "test {{flie}}", verfy: "true" },
    ].map((task) => JSON.stringify(task));
    const { message } = await loader()
      .load("t.jsonl", [...lines, "{oops"].join("\n"))
      .catch((error) => error);
    for (const problem of [
      /line 1: a cycle in "after": a → b → a/,
      /line 3: the folder .*gone does not exist/,
      /line 3: "after" names "nobody"/,
      /line 4: the id "c" is already used by line 3/,
      /line 4: no "prompt"/,
      /line 4: \{\{flie\}\} is none of the columns/,
      /line 5: not one JSON value/,
      /"verfy".*did you mean "verify"/,
    ]) {
      expect(message).toMatch(problem);
    }
  });

  test("what is ambiguous or too large is refused with its remedy", async () => {
    const { world, load } = loader();
    await expect(load("t.csv", "id,prompt\na,Fix this, and that")).rejects.toThrow(/row 2: more cells than the header/);
    const legacy = Buffer.from("prompt\n\x93caf\xe9\x94, please", "latin1");
    await expect(load("t.csv", legacy)).rejects.toMatchObject({ remedy: expect.stringContaining("--encoding") });
    expect((await load("t.csv", legacy, { encoding: "windows-1252" })).tasks[0].prompt).toBe("“café”, please");
    truncateSync(world.path("t.csv"), 65 * 2 ** 20);
    await expect(loadInput({ file: world.path("t.csv"), project: world.project })).rejects.toThrow(/at most 64 MiB/);
  });

  test("templates are filled from columns, and a row's own prompt is left alone", async () => {
    const { load } = loader();
    const options = { prompt: "Port {{File Name}} to \\{{vue}}", verify: "check {{file_name}}" };
    const { tasks, unusedColumns } = await load("t.csv", "file name,verify,Notes\na b.js,,\nc.js,own,", options);
    expect(tasks).toMatchObject([
      { prompt: "Port a b.js to {{vue}}", verify: "check 'a b.js'" },
      { prompt: "Port c.js to {{vue}}", verify: "own" },
    ]);
    expect(unusedColumns).toEqual(["notes"]);
    expect((await load("t.jsonl", '{"id":"a","prompt":"Show {{id}}"}')).tasks[0].prompt).toBe("Show {{id}}");
  });

  test("a task with no id keeps it when rows move or its check changes, which changes its fingerprint", async () => {
    const { load } = loader();
    const [a, b, again] = (await load("t.json", '["a", "b", "a"]')).tasks;
    const moved = (await load("t.json", '["b", "a"]', { verify: "true" })).tasks;
    expect(moved.map(({ id }) => id)).toEqual([b.id, a.id]);
    expect(again.id).toBe(`${a.id}-2`);
    expect(fingerprintOf(moved[1])).not.toBe(fingerprintOf(a));
  });

  test("--each makes a task of each file that matches and is not ignored", async () => {
    const files = { ".gitignore": "built/", "built/a.js": "", "src/b c.js": "", "src/b.test.js": "", "-r.js": "" };
    const { project } = createWorld({ files });
    const { tasks } = await loadInput({ project, each: ["**/*.js", "!**/*.test.js"], prompt: "{{file}} as {{stem}}" });
    expect(tasks).toMatchObject([
      { id: "-r.js", prompt: "./-r.js as -r" },
      { id: "src/b c.js", prompt: "src/b c.js as b c" },
    ]);
  });
});

describe("values in commands", () => {
  test("stay text whatever quotes stand around the placeholder", () => {
    const template = commandTemplate(
      `V={{v}}; printf '%s\\0' {{v}} '<{{v}}>' "<$HOME{{v}}>" "$(printf '%s.' "{{v}}")" "$V"; sh -c 'printf %s "$1"' - {{v}}`,
    );
    expect(template.problem).toBeUndefined();
    const pieces = fc.constantFrom(..."'\"\\$`;&|*! \n#é", "$(echo x)", "{{v}}", "$&");
    const property = fc.property(fc.string({ unit: pieces }), (value) => {
      const options = { encoding: "utf8", env: { PATH: "/usr/bin:/bin", HOME: "~" } } as const;
      const printed = execFileSync("bash", ["-c", template.fill(() => value)], options);
      expect(printed.split("\0")).toEqual([value, `<${value}>`, `<~${value}>`, `${value}.`, value, value]);
    });
    fc.assert(property, SEEDED);
  });

  test.each([
    "sh -c 'test -f {{v}}'",
    'timeout 5 /bin/bash -lc "cat {{v}}"',
    "eval cat {{v}}",
    "echo `cat {{v}}`",
    "echo $(( {{v}} + 1 ))",
    "[[ {{v}} -eq 1 ]]",
    "cat <<END\n{{v}}\nEND",
    "echo $'{{v}}'",
    "echo $\u007b{v}}",
    "true # {{v}}",
    "echo '{{v}}",
  ])("are refused in %s", (command) => {
    expect(commandTemplate(command).problem).toMatch(/could run its value as code/);
  });
});

test("slugs are safe in paths and branches, and distinct even where case is ignored", () => {
  const ids = fc.string({ unit: fc.constantFrom(..."aA-_./ +~漢", ".lock", "..") });
  fc.assert(
    fc.property(ids, ids, (a, b) => {
      expect(slugOf(a)).toMatch(/^[a-z0-9][a-z0-9_+-]{0,50}$/);
      expect(slugOf(a) === slugOf(b)).toBe(a === b);
    }),
    { ...SEEDED, numRuns: 500 },
  );
});
