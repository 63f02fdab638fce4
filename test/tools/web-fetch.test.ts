import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { hostOf, isPrivateHost } from "../../src/permissions/private-address.ts";
import { checkAddresses } from "../../src/tools/web/download.ts";
import { callsAll, says, startModel } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const PAGE = `<!doctype html><meta charset="iso-8859-1"><title>T</title><style>p{}</style><script>alert(1)</script>
<h1>Café</h1><p>See <a href="../b?x=1&amp;y">snake_case</a><img src="data:image/png;base64,AAAA"></p>
<pre><span>a *= 2</span>\n  b</pre><table><tr><th>k</th><th>v</th></tr><tr><td>1</td><td>2</td></tr></table>`;

async function startSite() {
  const requests: string[] = [];
  const server = createServer(({ url, headers }, response) => {
    requests.push(headers.host.replace(/:\d+/, "") + url);
    const send = (type: string, body: string | Buffer, more = {}, status = 200) =>
      response.writeHead(status, { "content-type": type, ...more }).end(body);
    const location = {
      "/moved": "/docs/a",
      "/loop": "/loop",
      "/away": `http://localhost:${port}/x`,
      "/file": "file:///x",
    }[url];
    if (location) send("text/plain", "", { location }, 302);
    else if (url === "/docs/a") send("text/html", Buffer.from(PAGE, "latin1"));
    else if (url === "/zip") send("application/zip", "PK\0\0");
    else if (url === "/huge")
      send("text/plain", gzipSync("0123456789".repeat(2_000_000)), { "content-encoding": "gzip" });
    else send("text/plain", "Nothing hère", {}, 404);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return { port, requests, origin: `http://127.0.0.1:${port}` };
}

test("pages become Markdown of bounded size, and only a rule that names a private host opens it", async () => {
  const site = await startSite();
  const paths = ["/moved", "/gone", "/zip", "/huge", "/loop", "/away", "/file"];
  const model = await startModel([
    callsAll(
      ...paths.map((path) => ["WebFetch", { url: site.origin + path, prompt: "Summarise" }]),
      ["WebFetch", { url: `${site.origin}/huge`, offset: 4_999_995 }],
      ["WebFetch", { url: `http://localhost:${site.port}/x` }],
    ),
    says("Done."),
  ]);
  const settings = { permissions: { allow: ["WebFetch", "WebFetch(domain:*)", "WebFetch(domain:127.0.0.1)"] } };
  expect((await createWorld({ model, settings }).run(["run", "--mode", "bypass", "Work"])).status).toBe(0);
  const [page, gone, zip, huge, loop, away, file, rest, unnamed] = model.requests[1].results;
  expect(page).toBe(
    `[Redirected to ${site.origin}/docs/a]\nT\n\n# Café\n\nSee [snake_case](${site.origin}/b?x=1&y)\n\n\`\`\`\na *= 2\n  b\n\`\`\`\n\n| k | v |\n| 1 | 2 |`,
  );
  expect([gone, zip]).toEqual(["[HTTP status 404]\nNothing hère", expect.stringContaining("is not text")]);
  expect(huge).toMatch(/^0123\d+\n\[Characters 0 to (\d+) of 5000000\. For more, use offset \1\.\]/);
  expect(rest).toBe("56789\n[Only the first 5000000 bytes were downloaded.]");
  expect([loop, file]).toEqual([expect.stringContaining("more than 10"), expect.stringContaining("not a web address")]);
  for (const refused of [away, unnamed]) expect(refused).toContain("localhost is a private address");
  expect(site.requests).not.toContain("localhost/x");
});

test("a host is asked about, and a redirect to another is not followed unasked", async () => {
  const site = await startSite();
  const model = await startModel([
    callsAll(
      ["WebFetch", { url: `${site.origin}/away` }],
      ["WebFetch", { url: `http://localhost:${site.port}/moved` }],
    ),
    says("Done."),
  ]);
  const allow = ["WebFetch(domain:127.0.0.1)", "WebFetch(domain:localhost)"];
  const world = createWorld({ model, settings: { permissions: { allow, ask: ["WebFetch(domain:localhost)"] } } });
  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "Work" });
  const question = await client.event("approval.requested");
  expect(question.preview).toBe(`http://localhost:${site.port}/moved`);
  client.send({ type: "approve", id: question.id });
  await client.event("result");
  expect(model.requests[1].results).toEqual([
    expect.stringContaining("its own approval"),
    expect.stringContaining("# Café"),
  ]);
  expect(site.requests).toEqual(["127.0.0.1/away", "localhost/moved", "localhost/docs/a"]);
});

// The rest only classifies text: nothing is contacted.
test("every spelling of a private address is recognised", () => {
  const isPrivate = (host: string) => isPrivateHost(hostOf(`http://${host}/`));
  const closed = `LOCALHOST. a.localhost 127.1 2130706433 0x7f.0.0.1 0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1
    255.255.255.255 [::] [::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [fd00::1] [fe80::1] user@10.0.0.1:80`;
  const open = "example.com localhost.example.com 172.32.0.1 11.0.0.1 [2600::1] [::ffff:11.0.0.1] [64:ff9b::b00:1]";
  expect(closed.split(/\s+/).filter((host) => !isPrivate(host))).toEqual([]);
  expect(open.split(" ").filter(isPrivate)).toEqual([]);
});

test("a name that leads to a private address needs a rule for that address", () => {
  const addresses = [
    { address: "11.0.0.1", family: 4 },
    { address: "fd00:0::1", family: 6 },
  ];
  const check = (named: string) => () =>
    checkAddresses("a.example", addresses, { namesHost: (host) => host === named });
  expect(check("a.example")).toThrow("private address [fd00::1]");
  expect(check("[fd00::1]")).not.toThrow();
});
