import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { API_KEY, createWorld, until } from "../support/world.ts";
import { EVERYTHING, filesystem, RUN, variable } from "./support.ts";

test("the tools and resources of a trusted .mcp.json pass through the gate, and its servers get no key", async () => {
  const model = await startModel([
    says("None."),
    callsAll(
      ["mcp__all__get-sum", { a: 2, b: 3 }],
      ["mcp__all__get-env", {}],
      ["mcp__all__get-tiny-image", {}],
      ["mcp__all__list_resources", {}],
      ["mcp__all__read_resource", { uri: "demo://resource/dynamic/text/1" }],
      ["mcp__all__get-sum", { a: "two" }],
      ["mcp__files__write_file", { path: "new.txt", content: "héllo" }],
      ["mcp__files__read_text_file", { path: "new.txt" }],
      ["mcp__files__move_file", { source: "new.txt", destination: "moved.txt" }],
    ),
    says("Done."),
  ]);
  const env = { GIVEN: variable("MINE"), FALLBACK: variable("UNSET:-plan b") };
  const mcpServers = { all: { command: "node", args: [EVERYTHING], env, autoApprove: [] }, files: filesystem(".") };
  const text = `\uFEFF${JSON.stringify({ note: "not ours", mcpServers }, null, 2).replaceAll("\n", "\r\n")}`;
  const world = createWorld({ model, files: { ".mcp.json": text }, settings: { acceptsImages: true } });

  expect((await world.run(RUN)).stderr).toContain("Skipped: mcpServers.all, mcpServers.files in .mcp.json");
  expect(model.requests[0].tools.join()).not.toContain("mcp__");

  const rules = ["--allow", "mcp__all", "--allow", "mcp__files__write_file", "--allow", "mcp__files__read_*"];
  const { status, stderr } = await world.run(["run", "--trust", ...rules, "Work"], { env: { MINE: "mine" } });
  expect([status, stderr]).toEqual([0, expect.stringContaining("--allow 'mcp__files__move_file'")]);
  const [sum, environment, , list, resource, badSum, , read, move] = model.requests[2].results;
  expect(sum).toContain("is 5");
  expect(JSON.parse(environment)).toMatchObject({ GIVEN: "mine", FALLBACK: "plan b", MINE: "mine" });
  expect(environment).not.toMatch(new RegExp(`RUNTIME_API_KEY|${API_KEY}`));
  expect(JSON.stringify(model.requests[2].body)).toContain("data:image/png;base64,iVBOR");
  expect(list).toContain("demo://resource/dynamic/text/{resourceId}");
  expect([resource, badSum]).toEqual([expect.stringContaining("Resource 1"), expect.stringMatching(/invalid/i)]);
  expect([read, move, world.read("new.txt")]).toEqual(["héllo", expect.stringMatching(/^Denied/), "héllo"]);
});

/** The server takes only a port, so this preload keeps it on loopback, and prints that port and each request's token. */
const ON_LOOPBACK = `import { Server } from "node:http";
  const { listen } = Server.prototype;
  Server.prototype.listen = function () {
    this.on("request", (request) => console.log("token:", request.headers.authorization));
    return listen.call(this, Number(process.env.PORT), "127.0.0.1", () => console.log("port:", this.address().port));
  };`;

async function serveEverything(port = "0") {
  const preload = `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`;
  const child = spawn(process.execPath, ["--import", preload, EVERYTHING, "streamableHttp"], { env: { PORT: port } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const server = { child, port, output: "" };
  child.stdout.on("data", (text) => {
    server.output += text;
  });
  server.port = await until(() => /port: (\d+)/.exec(server.output)?.[1]);
  return server;
}

test("over HTTP, headers and proxies are used, and calls work again after the server dies in the middle of one", async () => {
  const first = await serveEverything();
  const echo = ["mcp__web__echo", { message: "hi" }];
  const model = await startModel(async ({ step }) => {
    if (step === 0) return callsAll(echo, ["mcp__far__echo", { message: "far" }]);
    if (step === 1) {
      first.child.stdout.once("data", () => setTimeout(() => first.child.kill("SIGKILL"), 200));
      return calls("mcp__web__trigger-long-running-operation", { duration: 1000, steps: 1 });
    }
    if (step === 2) await serveEverything(first.port);
    return step < 4 ? callsAll(echo) : says("Done.");
  });
  const headers = { Authorization: `Bearer ${variable("TOKEN")}` };
  const web = { type: "http", url: `http://127.0.0.1:${first.port}/mcp`, headers, callSeconds: 1000 };
  // Only the proxy, which is the server itself, can reach this one.
  const far = { url: "http://far.invalid/mcp", headers };
  const world = createWorld({ model, settings: { mcpServers: { web, far } } });
  const env = { TOKEN: "t0ken", HTTP_PROXY: `http://127.0.0.1:${first.port}` };
  expect((await world.run(RUN, { env })).status).toBe(0);
  expect(new Set(first.output.match(/^token: .*/gm))).toEqual(new Set(["token: Bearer t0ken"]));
  const results = model.requests.map(({ results }) => results[0]);
  expect(model.requests[1].results).toEqual(["Echo: hi", "Echo: far"]);
  expect(results[2]).toMatch(/web failed .* was not sent again/);
  expect(results[4]).toBe("Echo: hi");
});

test("in a small window, tools are looked up and called through a fixed pair, under their own rules", async () => {
  const call = (name: string, args: object) => ["McpCall", { name: `mcp__files__${name}`, arguments: args }];
  const model = await startModel([
    callsAll(["McpLookup", { query: "mcp__files__write_file" }], ["McpLookup", { query: "move rename" }]),
    callsAll(
      call("write_file", { path: "a", content: "1" }),
      call("move_file", { source: "a", destination: "b" }),
      call("create_directory", { path: "c" }),
    ),
    says("Done."),
  ]);
  const hooks = { PreToolUse: [{ matcher: "mcp__files__.*", hooks: [{ type: "command", command: "cat > hooked" }] }] };
  const tools = { enabled: ["[A-Z]*", "mcp__files__!(create_directory)"] };
  const settings = { mcpServers: { files: filesystem(".") }, context: { maxTokens: 8000 }, tools, hooks };
  const world = createWorld({ model, settings });
  expect((await world.run([...RUN, "--deny", "mcp__files__move_file"])).status).toBe(0);
  const [first, second, third] = model.requests;
  expect(first.tools.filter((name) => /mcp/i.test(name))).toEqual(["McpLookup", "McpCall"]);
  expect(JSON.stringify(first.body.tools)).toContain("mcp__files__write_file");
  expect(third.body.tools).toEqual(first.body.tools);
  expect(JSON.parse(second.results[0]).parameters.required).toEqual(["path", "content"]);
  expect(second.results[1]).toMatch(/^\{"name":"mcp__files__move_file"/);
  expect(third.results.slice(1)).toEqual([expect.stringMatching(/^Denied/), expect.stringContaining("has no tool")]);
  expect(JSON.parse(world.read("hooked"))).toMatchObject({
    tool_name: "mcp__files__write_file",
    tool_input: { path: "a" },
  });
  expect(["a", "b", "c"].map(world.exists)).toEqual([true, false, false]);
});
