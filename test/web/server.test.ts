import { once } from "node:events";
import { appendFileSync, openSync, rmSync, writeSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { batchWorld } from "../batch/support.ts";
import { journalOf } from "../support/journal.ts";
import { startWeb } from "./browser.ts";

/** Not `fetch`, which will not send a Host of our choosing. */
async function send(url: string, { method = "GET", headers = {}, body = "" } = {}) {
  const [response] = await once(request(url, { method, headers, agent: false }).end(body), "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test("the server answers only its own page, reads each byte of a journal once, and survives bad input", async () => {
  const world = await batchWorld([
    { id: "good", prompt: "$ echo hello" },
    { id: "bad", prompt: "Nothing.", verify: "false" },
    { id: "behind", prompt: "Nothing.", after: ["bad"] },
  ]);
  const { id } = await world.json(world.args("--attempts", "1"));
  const web = await startWeb(world);
  const { origin, hostname, port } = new URL(web.url);
  const api = `${web.url}api/batches/${id}`;
  const post = (headers, body = '{"decision":"once"}') => [`${api}/questions/g-1`, { method: "POST", headers, body }];
  expect(hostname).toBe("127.0.0.1");

  for (const [status, url, options] of [
    [200, web.url],
    [200, api, { headers: { host: "localhost:9000", origin: "http://localhost:9000" } }],
    [401, `${origin}/`],
    [401, `${origin}/api/batches`],
    [401, `${origin}/${"0".repeat(32)}/api/batches`],
    [403, api, { headers: { host: `elsewhere.test:${port}` } }],
    [403, api, { headers: { origin: "http://elsewhere.test" } }],
    [403, ...post({})],
    [403, ...post({ origin: "http://127.0.0.1:1" })],
    [404, ...post({ origin })],
    [400, ...post({ origin }, "{")],
    [400, ...post({ origin }, '{"decision":"maybe"}')],
    [400, `${api}?spans=-1`],
    [404, `${web.url}api/batches/b-00`],
    [404, `${web.url}api/batches/..%2Fresults%2F${id}`],
  ]) {
    const reply = await send(url, options);
    expect(reply.status, JSON.stringify([url, options])).toBe(status);
    expect(reply.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
  }

  const update = async (cursor = {}) => JSON.parse((await send(`${api}?${new URLSearchParams(cursor)}`)).body);
  const whole = await update();
  expect(whole).toMatchObject({ state: "ended", total: 3 });
  const statuses = Object.fromEntries(whole.rows.map((row) => [row.id, row.status]));
  expect(statuses).toEqual({ good: "done", bad: "failed", behind: "skipped" });

  // Were the journal read again, a spoilt byte would be noticed. A record that is still being written is left alone.
  writeSync(openSync(journalOf(world), "r+"), "\0", 100);
  appendFileSync(journalOf(world), '{"agent":');
  const unchanged = await update(whole.cursor);
  expect([unchanged.rows, unchanged.spans, unchanged.problem]).toEqual([[], [], undefined]);
  appendFileSync(journalOf(world), "\n");
  expect(await update()).toMatchObject({ rows: whole.rows, problem: expect.stringMatching(/damaged at line \d\d/) });

  rmSync(journalOf(world));
  world.setTasks([{ id: "new", prompt: "Nothing." }]);
  await world.batch();
  expect(await update(whole.cursor)).toMatchObject({ total: 1, rows: [{ id: "new" }], lanes: [{ task: "new" }] });

  expect(await world.run(["web", "--port", port])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`Cannot listen on port ${port}`),
  });
  web.child.kill("SIGINT");
  expect((await web.exited).status).toBe(0);
});
