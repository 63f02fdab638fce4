import { execFileSync } from "node:child_process";
import { chmodSync, linkSync, lstatSync, readdirSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { Fault } from "../../src/core/fault.ts";
import { hashOf } from "../../src/core/text.ts";
import { hashOfFile, revertChange } from "../../src/tools/file-change.ts";
import { lacks } from "../support/needs.ts";
import { agentIn, agentWith, launcher } from "./agent.ts";

const EDIT = { file_path: "f", old_string: "one", new_string: "two" };

test("a mode stays, a link stays a link, and hard links are not parted", async () => {
  const { world, edit, call } = agentWith({ script: "one", target: "one", first: "one" });
  chmodSync(world.path("script"), 0o755);
  symlinkSync("target", world.path("link"));
  symlinkSync("unborn", world.path("dangling"));
  linkSync(world.path("first"), world.path("second"));
  await edit("script", "one", "two");
  await edit("link", "one", "two");
  await call("Write", { file_path: "dangling", content: "two" });
  expect(statSync(world.path("script")).mode & 0o777).toBe(0o755);
  expect(["link", "dangling"].map((name) => lstatSync(world.path(name)).isSymbolicLink())).toEqual([true, true]);
  expect((await edit("first", "one", "two")).text).toMatch(/2 hard links/);
  expect(["script", "target", "unborn", "first"].map(world.read)).toEqual(["two", "two", "two", "one"]);
});

test.skipIf(lacks("setfacl", "--version"))("an ACL outlasts Edit, Write and undo, and none is gained", async () => {
  const { world, edit, call, changes } = agentWith({ f: "one", plain: "one" });
  const run = (...words: string[]) => execFileSync(words[0], words.slice(1), { cwd: world.project, encoding: "utf8" });
  run("setfacl", "--set", "u::rw,u:1234:rw,g::-,o::-", "f");
  chmodSync(world.path("plain"), 0o640);
  run("setfacl", "-m", "default:u:4321:rw", ".");
  const rights = () => run("getfacl", "f", "plain");
  const before = rights();
  await call("Read", { file_path: "f" });
  await edit("plain", "one", "two");
  await edit("f", "one", "two");
  await call("Write", { file_path: "f", content: "three" });
  expect([world.read("f"), world.read("plain"), rights()]).toEqual(["three", "two", before]);
  for (const change of changes.toReversed()) await revertChange(change, launcher);
  expect([world.read("f"), world.read("plain"), rights()]).toEqual(["one", "one", before]);
});

test.skipIf(process.geteuid() === 0)("a read-only file is refused, though its folder is writable", async () => {
  const { world, edit } = agentWith({ f: "one" });
  chmodSync(world.path("f"), 0o444);
  expect((await edit("f", "one", "two")).text).toMatch(/permission denied/);
  expect(world.read("f")).toBe("one");
});

test("a file that the user saved is refused until it is read again", async () => {
  const { world, edit, call, text } = agentWith({ f: "one" });
  await call("Read", { file_path: "f" });
  world.write("f", "one, and the user's");
  expect((await edit("f", "one", "two")).text).toMatch(/changed since you last saw it/);
  expect(await text("Write", { file_path: "f", content: "" })).toMatch(/changed since you last saw it/);
  await call("Read", { file_path: "f" });
  utimesSync(world.path("f"), 1, 1);
  await edit("f", "one", "two");
  await edit("f", "two", "three");
  expect(world.read("f")).toBe("three, and the user's");
});

test("a big file that was read in part can be changed, and is stale after a change past that part", async () => {
  const big = `one\n${"line\n".repeat(200_000)}`;
  const { world, edit, call, changes } = agentWith({ f: big });
  await call("Read", { file_path: "f", limit: 1 });
  await edit("f", "one", "two");
  expect(changes[0]).toMatchObject({ beforeHash: hashOf(big), afterHash: await hashOfFile(world.path("f")) });
  world.write("f", `${world.read("f")}more`);
  expect((await edit("f", "two", "three")).text).toMatch(/changed since/);
});

test("the file is untouched until the change is recorded, and a save during that wait survives", async () => {
  const { world, call } = agentWith({ f: "one" });
  const saveAs = (name: string) => async () => {
    expect(readdirSync(world.project).map(world.read)).not.toContain("two");
    world.write(name, "eno");
  };
  const results = [
    await call("Edit", EDIT, { recordChange: saveAs("f") }),
    await call("Write", { file_path: "g", content: "two" }, { recordChange: saveAs("g") }),
  ];
  for (const { text } of results) expect(text).toMatch(/changed since/);
  expect(readdirSync(world.project).map(world.read)).toEqual(["eno", "eno"]);
});

test("a change that cannot be recorded is not made", async () => {
  const { world, call } = agentWith({ f: "one" });
  const fault = new Fault("journal_unwritable", "Full.", { remedy: "" });
  await expect(call("Edit", EDIT, { recordChange: () => Promise.reject(fault) })).rejects.toBe(fault);
  expect(world.read("f")).toBe("one");
});

test("of many agents that edit one file at once, by any name, every success is on disk", async () => {
  const slots = Array.from({ length: 12 }, (_, n) => `<${n}>`);
  const { world } = agentWith({ f: slots.join("") });
  symlinkSync("f", world.path("link"));
  const [reader, ...others] = slots.map(() => agentIn(world));
  await reader.call("Read", { file_path: "f" });
  const results = await Promise.all([
    ...others.map((agent, n) => agent.edit(n % 2 ? "f" : "link", `<${n + 1}>`, "x")),
    reader.edit("f", "<0>", "x"),
  ]);
  expect(results.map(({ isError }) => isError ?? false)).toEqual([...others.map(() => false), true]);
  expect(world.read("f")).toBe(`<0>${"x".repeat(11)}`);
});

test("reverting undoes a change once, and leaves a later one alone", async () => {
  const { world, call, edit, changes } = agentWith({ f: "one", g: "one" });
  await edit("f", "one", "two");
  await call("Write", { file_path: "new", content: "" });
  await edit("g", "one", "two");
  world.write("g", "the user's");
  const outcomes = await Promise.all([...changes, changes[0]].map((change) => revertChange(change, launcher)));
  expect(outcomes).toEqual(["reverted", "reverted", "changed-since", "reverted"]);
  expect(readdirSync(world.project).map(world.read)).toEqual(["one", "the user's"]);
  expect(await hashOfFile(world.path("new"))).toBeNull();
});

test("editing a line of a file does not count as having read the rest", async () => {
  const { world, edit, text } = agentWith({ f: "one, and much more" });
  await edit("f", "one", "two");
  expect(await text("Write", { file_path: "f", content: "two" })).toMatch(/you have not read it/);
  expect(world.read("f")).toBe("two, and much more");
});

test("after a cd, a path from the root is answered with the path that was meant", async () => {
  const { world, edit, call, text } = agentWith({ f: "one", "docs/g": "" });
  await call("Bash", { command: "cd docs" });
  const hint = `Did you mean ${world.path("f")}?`;
  expect(await text("Read", { file_path: "f" })).toContain(hint);
  expect((await edit("f", "one", "two")).text).toContain(hint);
  expect((await edit("other", "one", "two")).text).toBe(
    `${world.path("docs/other")} does not exist. Find the file with Glob.`,
  );
});
