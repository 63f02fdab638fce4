import { PassThrough } from "node:stream";
import { EventEmitter } from "eventemitter3";
import { expect, onTestFinished, test, vi } from "vitest";
import { askAtTerminal } from "../../src/cli/terminal-questions.ts";
import { until } from "../support/world.ts";

vi.mock("../../src/cli/output.ts");

test("lines that were typed ahead approve nothing, however long the process stalls before it reads each", async () => {
  const stdin = new PassThrough();
  vi.spyOn(process, "stdin", "get").mockReturnValue(stdin);
  const call = vi.fn(async () => {});
  const question = { id: "q", group: "g", agent: "s-1", tool: "Bash", reason: "", preview: "rm x", rules: [] };
  const others: string[] = [];
  onTestFinished(askAtTerminal({ events: new EventEmitter(), call }, [question], (line) => others.push(line)));
  for (const line of ["y", "a"]) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    await new Promise((done) => setTimeout(done, 1));
    stdin.write(`${line}\n`);
    await new Promise((done) => setImmediate(done));
  }
  expect([others, call.mock.calls]).toEqual([["y", "a"], []]);
  await until(() => stdin.write("n\n") && call.mock.calls.length > 0);
  expect(call).toHaveBeenCalledWith("approvals.answer", { id: "g", answer: { decision: "no" } });
});
