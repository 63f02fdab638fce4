import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { journalFile } from "../../src/journal/format.ts";
import { jsonl, write } from "../batch/obedient.ts";
import { batchWorld } from "../batch/support.ts";
import { lacks } from "../support/needs.ts";
import { createWorld, until } from "../support/world.ts";
import { launchBrowser, startWeb } from "./browser.ts";

const MARKUP = "<img src=x onerror=alert(1)><b id=injected>";

describe.skipIf(lacks("chromium", "--version"))("in a browser", () => {
  let browser: Awaited<ReturnType<typeof launchBrowser>>;
  let home: string;
  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), "rt-"));
    browser = await launchBrowser(home);
  });
  afterAll(async () => {
    await browser.close();
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });

  /** Fails the test if the page errs, breaks its policy or asks for anything but its own address. */
  async function open(url: string) {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
    const problems = [];
    page.setDefaultTimeout(100_000);
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (sent) => sent.url().startsWith(url.split("#")[0]) || problems.push(sent.url()));
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    const ids = () => page.locator("tbody td:first-child").allTextContents();
    return { page, ids, untilIds: (wanted) => until(async () => `${await ids()}` === `${wanted}`) };
  }

  test("a batch is followed from before its start, its questions are answered, and its work is reviewed", async () => {
    const child = JSON.stringify({ description: "Look around", prompt: "$ echo seen-below" });
    const world = await batchWorld(
      [
        { id: "asks-1", prompt: `$ touch asked\n${write("new.txt", `${MARKUP}\n`)}`, verify: "echo all-is-well" },
        { id: "asks-2", prompt: "$ touch asked" },
        { id: "refused", prompt: "$ touch other" },
        { id: MARKUP, prompt: `Task ${child}\nsay ${MARKUP}\u202e`, verify: "echo it-broke; false" },
      ],
      { files: { "a.txt": "a\n" }, settings: { permissions: { ask: ["Bash(touch:*)"] } } },
    );
    world.commitAll();
    const { page, untilIds } = await open((await startWeb(world)).url);
    await page.getByText("no batch yet").waitFor();
    const flags = ["--mode", "edits", "--attempts", "1", "--wait-for-approvals"];
    const batch = world.start(["batch", world.file, ...flags]);

    const question = (text: string) => page.getByRole("article").filter({ hasText: text });
    await question("touch other").getByLabel("Reason").fill("Not that one");
    await question("touch other").getByRole("button", { name: "Deny" }).click();
    await page.getByRole("row").filter({ hasText: "asks-1" }).getByText("waiting for approval").waitFor();
    await question("2 agents want Bash").getByRole("button", { name: "Approve all 2" }).click();
    await batch.exited;
    await page.getByText("4 / 4").waitFor();
    expect(world.model.requests.flatMap(({ results }) => results).join()).toContain("Not that one");

    const panel = page.getByRole("complementary");
    const showTab = (name: string) => panel.getByRole("tab", { name }).click();
    await page.getByRole("link", { name: MARKUP }).click();
    await panel.getByText(`${MARKUP}\\u202e`).last().waitFor();
    await panel.getByText("Task(Look around)").click();
    await panel.getByText("Bash(echo seen-below)").waitFor();
    await showTab("Checks");
    await panel.getByText("it-broke").waitFor();

    await page.getByRole("link", { name: "asks-1" }).click();
    await panel.getByText("all-is-well").waitFor();
    await showTab("Diff");
    expect(await panel.locator(".added").textContent()).toBe(`+${MARKUP}`);
    expect(await panel.textContent()).toContain("diff --git a/asked b/asked");
    expect(await page.locator("#injected, img[src=x]").count()).toBe(0);

    await page.setViewportSize({ width: 1300, height: 900 });
    const fitAll = await page.locator(".timeline label").boundingBox();
    const room = await page
      .locator(".toolbar")
      .evaluate((bar) => bar.getBoundingClientRect().right - Number.parseFloat(getComputedStyle(bar).paddingRight));
    expect(fitAll.x).toBeGreaterThanOrEqual(room);
    await page.keyboard.press("Escape");
    await panel.waitFor({ state: "detached" });

    await page.getByRole("button", { name: "failed" }).click();
    await untilIds([MARKUP]);
    await page.getByLabel("Timeline of 2 agents").click({ position: { x: 30, y: 44 } });
    await panel.getByRole("heading", { name: MARKUP }).waitFor();
  });

  test("of 1,000 tasks whose host was killed, only those in sight are in the page; they sort and filter", async () => {
    const world = createWorld();
    const usage = { inputTokens: 100, outputTokens: 10, cachedTokens: 0, costUsd: 0.01 };
    const records = Array.from({ length: 1000 }, (_, n) => {
      const [id, agent, at] = [`task-${n}`, `b-1.${n + 1}`, 1e12 + n * 100];
      const message = { role: "assistant", text: "Done.", calls: [] };
      const result = { id, status: "done", answer: "Done.", error: null, attempts: 1, branch: null, changedFiles: [] };
      return [
        { agent: "b-1", at, type: "task.started", id, fingerprint: "", round: 1, agentId: agent, cwd: "/" },
        { agent, at: at + 900, type: "model.replied", message, model: "m", finish: "complete", usage, durationMs: 900 },
        { agent: "b-1", at, type: "task.ended", result: { ...result, usage, durationMs: n % 998, sessionId: agent } },
      ].slice(0, n === 999 ? 2 : 3);
    }).flat();
    const opening = [
      { agent: "b-1", at: 1e12, type: "journal.opened", format: 1, project: world.project },
      { agent: "b-1", at: 1e12, type: "batch.started", name: "many", label: "many", total: 1000, share: [] },
    ];
    world.write(journalFile(world.state, "b-1"), jsonl([...opening, ...records]));
    const { page, ids, untilIds } = await open((await startWeb(world, "b-1")).url);
    for (const text of ["999 / 1000", "$10.00", "interrupted"]) await page.getByText(text).waitFor();

    const modelPixels = () =>
      page.locator("canvas").evaluate((canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xffe88f5b).length;
      });
    await until(async () => (await modelPixels()) > 10_000);
    await page.locator(".table").evaluate((table) => table.scrollTo(0, table.scrollHeight));
    await until(async () => (await ids()).at(-1) === "task-999");
    expect((await ids()).length).toBeLessThan(50);

    await page.getByLabel("Filter").fill("TASK-99");
    await page.getByRole("button", { name: "Time" }).click();
    await untilIds([997, 996, 995, 994, 993, 992, 991, 990, 99, 998, 999].map((n) => `task-${n}`));
    await page.getByRole("button", { name: "stopped" }).click();
    await untilIds(["task-999"]);
  });
});
