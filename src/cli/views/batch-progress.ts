import type { BatchProgress } from "../../batch/progress.ts";
import { duration, spending } from "../../core/figures.ts";
import { oneLine, plural, printable } from "../../core/text.ts";
import { report } from "../output.ts";
import { countsLine, groupLine } from "./batch-summary.ts";

const REDRAW_MS = 250;
const PLAIN_MS = 2000;
/** A log of a night's run stays short: a line that only repeats the counts comes this seldom. */
const PLAIN_REPEAT_MS = 60_000;

function headline(progress: BatchProgress): string {
  const { total, counts, earlier, running, queued, questions, isPaused, usage, elapsedMs } = progress;
  const ended = Object.values(counts).reduce((sum, each) => sum + each);
  const ran = ended - earlier - counts.skipped - counts.stopped;
  const perMinute = (ran * 60_000) / elapsedMs;
  return [
    `${ended}/${total}${isPaused ? " paused" : ""}`,
    countsLine(counts),
    `${running} running`,
    queued > 0 && `${queued} queued`,
    progress.isCutOff && "waiting for Redis",
    spending(usage),
    ran > 0 && `${perMinute.toFixed(perMinute < 10 ? 1 : 0)}/min`,
    ran > 0 && !isPaused && `${duration(((total - ended) / perMinute) * 60_000)} left`,
    questions > 0 && `${plural(questions, "question")} in \`runtime approvals\``,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Shows progress on stderr until the function that it returns is called: redrawn on a terminal, else as plain lines. */
export function showProgress(ask: () => Promise<BatchProgress | undefined>): () => void {
  const { stderr } = process;
  const isLive = stderr.isTTY && process.env.TERM !== "dumb";
  let drawn = 0;
  let last = { state: "", at: 0 };
  let timer: NodeJS.Timeout | undefined;

  function draw(lines: string[]): void {
    // With wrapping off, each line takes one row however wide its characters are.
    const rows = lines.map((line) => `${printable(line)}\n`).join("");
    stderr.write(`${drawn > 0 ? `\x1b[${drawn}F\x1b[J` : ""}\x1b[?7l${rows}\x1b[?7h`);
    drawn = lines.length;
  }

  function show(progress: BatchProgress): void {
    const { counts, questions, isPaused, doing, failures } = progress;
    if (isLive) {
      const width = Math.min(30, Math.max(...doing.map(({ id }) => id.length)));
      const tasks = doing.map(({ id, text }) => `  ${oneLine(id, 30).padEnd(width)}  ${oneLine(text, 200)}`);
      const lines = [headline(progress), ...tasks, ...failures.map((group) => `  ✗ ${groupLine(group)}`)];
      draw(lines.slice(0, Math.max(1, (stderr.rows || 24) - 1)));
      return;
    }
    const state = JSON.stringify([counts, questions, isPaused, progress.isCutOff]);
    if (state === last.state && Date.now() - last.at < PLAIN_REPEAT_MS) return;
    last = { state, at: Date.now() };
    report(headline(progress));
  }

  function next(): void {
    timer = setTimeout(
      async () => {
        // A host that has gone is reported by whoever waits for the summary.
        const progress = await ask().catch(() => undefined);
        if (!timer) return;
        if (progress) show(progress);
        next();
      },
      isLive ? REDRAW_MS : PLAIN_MS,
    );
  }
  next();
  return () => {
    clearTimeout(timer);
    timer = undefined;
    if (drawn > 0) draw([]);
  };
}
