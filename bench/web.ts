// Follows a long batch on the web page, in Chromium, and times the page's own work. The model is scripted, with
// pauses, subagents, refusals and mistakes; the worktrees, edits and checks are real. Build first, then:
//   npx tsx bench/web.ts [TASKS] [FOLDER-FOR-PICTURES]
import { setTimeout as sleep } from "node:timers/promises";
import { jsonl } from "../test/batch/obedient.ts";
import { calls, callsAll, says, serveModel } from "../test/support/model-server.ts";
import { scratchWorld } from "../test/support/scratch.ts";
import { launchBrowser, startWeb } from "../test/web/browser.ts";

const [count, pictures] = [Number(process.argv[2] ?? 1000), process.argv[3]];
const AREAS = ["billing", "search", "accounts", "exports", "orders"];
const PARTS = ["client", "cache", "routes", "worker", "report", "store", "webhook", "schema"];
const fileOf = (at: number) => `src/${AREAS[at % 5]}/${PARTS[Math.floor(at / 5) % 8]}.js`;
const idOf = (at: number) => `${fileOf(at).slice(4, -3).replace("/", "-")}-${Math.floor(at / 40) + 1}`;
const OLD = 'function load(path, done) {\n  readFile(path, "utf8", (error, text) => done(error, JSON.parse(text)));\n}';
const NEW = 'async function load(path) {\n  return JSON.parse(await promises.readFile(path, "utf8"));\n}';

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

function stepsFor(at: number) {
  const file_path = fileOf(at);
  const edit = (old_string: string, new_string: string) => calls("Edit", { file_path, old_string, new_string });
  const prompt = `List the callers of load() in ${file_path}.`;
  const isSloppy = at % 9 === 4;
  const done = says("load() now returns a promise, and has no callers that pass a callback.");
  return [
    {
      ...callsAll(["Read", { file_path }], ["Grep", { pattern: "load\\(", path: file_path }]),
      text: "First, the file.",
    },
    ...(at % 7 === 3 ? [calls("Task", { description: "Find the callers", prompt })] : []),
    edit(OLD, isSloppy ? NEW.replace("async ", "") : NEW),
    calls("Bash", { command: `sleep ${(0.6 + (at % 6) * 0.4).toFixed(1)} && grep -c await ${file_path} > /dev/null` }),
    ...(at % 400 >= 150 && at % 400 < 153 ? [calls("Bash", { command: "git push origin HEAD" })] : []),
    done,
    at % 27 === 4 ? done : { ...edit("function load", "async function load"), text: "I left out `async`." },
    done,
  ];
}

const model = await serveModel(
  async ({ prompt, step }) => {
    if (random() < 0.004) return { status: 429, headers: { "retry-after-ms": "900" } };
    await sleep(400 + 2500 * random() ** 2);
    const at = /^Ticket (\d+)/.exec(prompt)?.[1];
    const steps = at ? stepsFor(Number(at)) : [calls("Grep", { pattern: "load\\(", head_limit: 5 }), says("None.")];
    return { ...steps[step], usage: { inputTokens: 4200 + 900 * step, cachedTokens: 3900, outputTokens: 180 } };
  },
  { keepRequests: false },
);
const source = `const { readFile, promises } = require("node:fs");\n\n${OLD}\n\nmodule.exports = { load };\n`;
const world = scratchWorld({
  model,
  files: Object.fromEntries(Array.from({ length: 40 }, (_, at) => [fileOf(at), source])),
  settings: {
    concurrency: { tasks: 48 },
    prices: { scripted: { input: 3, output: 15, cachedInput: 0.3 } },
    permissions: { ask: ["Bash(git push:*)"] },
  },
});
const browser = await launchBrowser(world.home);
try {
  world.commitAll();
  const tasks = Array.from({ length: count }, (_, at) => ({
    id: idOf(at),
    prompt: `Ticket ${at}: make load() in ${fileOf(at)} return a promise.`,
    verify: `node --check ${fileOf(at)} && echo "${fileOf(at)} parses"`,
  }));
  const file = world.write("../promises.jsonl", jsonl(tasks));
  const batch = world.start(["batch", file, "--attempts", "2", "--wait-for-approvals"]);
  const { url } = await startWeb(world);
  const page = await browser.newPage({ viewport: { width: 1400, height: 860 } });
  const picture = (name: string) => pictures && page.screenshot({ path: `${pictures}/${name}.png` });
  await page.goto(url);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  async function busyMs() {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return 1000 * Number(metrics.find(({ name }) => name === "TaskDuration")?.value);
  }

  for (let round = 0; batch.child.exitCode === null; round++) {
    await sleep(5000);
    if (round % 4 === 3) await picture(`live-${round}`);
    const deny = page.getByRole("button", { name: "Deny" });
    if ((await deny.count()) === 0) continue;
    await picture("approvals");
    await deny.click();
  }
  console.log(batch.output.stdout);

  const openedAt = performance.now();
  await page.goto((await startWeb(world, file)).url);
  await page.getByText(`${count} / ${count}`).waitFor();
  const openMs = performance.now() - openedAt;
  const FRAMES = 200;
  const before = await busyMs();
  await page.evaluate(async (frames) => {
    for (let frame = 1; frame <= frames; frame++) {
      for (const pane of document.querySelectorAll(".lanes, .table"))
        pane.scrollTop = (pane.scrollHeight * frame) / frames / 2;
      await new Promise(requestAnimationFrame);
    }
  }, FRAMES);
  const frameMs = ((await busyMs()) - before) / FRAMES;
  console.table([{ tasks: count, "start and open ms": Math.round(openMs), "CPU ms a frame": frameMs.toFixed(1) }]);
  await page.locator(".table tbody a").nth(13).click();
  await page.getByText("Check passed").waitFor();
  await picture("finished");
} finally {
  await browser.close();
  await Promise.all([world.close(), model.close()]);
}
