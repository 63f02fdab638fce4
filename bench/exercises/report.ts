import { table } from "../../src/cli/output.ts";
import type { FaultCode } from "../../src/core/fault.ts";
import { count, dollars } from "../../src/core/figures.ts";
import { addUsage, NO_USAGE, type Usage } from "../../src/core/usage.ts";
import type { TaskResult } from "../../src/journal/batch-records.ts";
import type { JournalEvent } from "../../src/journal/records.ts";

/** The model brought these on itself. Any other fault, such as an outage or a spent budget, says nothing of it. */
const OWN_FAULTS: readonly FaultCode[] = ["context_full", "no_progress", "step_limit", "time_limit"];

interface Outcome extends Pick<TaskResult, "id" | "attempts" | "usage" | "error" | "sessionId"> {
  verdict: "passed" | "failed" | "unfinished";
  /** The model's replies, its subagents' included. */
  steps: number;
}

interface Score extends Usage {
  exercises: number;
  passed: number;
  passedFirstAttempt: number;
  unfinished: number;
  /** Null while any exercise is unfinished. */
  passRate: number | null;
  steps: number;
}

export interface Report {
  models: string[];
  total: Score;
  languages: Record<string, Score>;
  exercises: Outcome[];
}

function scoreOf(outcomes: Outcome[]): Score {
  const passed = outcomes.filter(({ verdict }) => verdict === "passed");
  const unfinished = outcomes.filter(({ verdict }) => verdict === "unfinished").length;
  return {
    exercises: outcomes.length,
    passed: passed.length,
    passedFirstAttempt: passed.filter(({ attempts }) => attempts === 1).length,
    unfinished,
    passRate: unfinished > 0 ? null : passed.length / outcomes.length,
    steps: outcomes.reduce((sum, { steps }) => sum + steps, 0),
    ...outcomes.map(({ usage }) => usage).reduce(addUsage, NO_USAGE),
  };
}

export function reportOf(results: TaskResult[], records: (JournalEvent & { agent: string })[]): Report {
  const models = new Set<string>();
  const steps = new Map<string | null, number>();
  const hasHadFairTry = new Map<string | null, boolean>();
  for (const record of records) {
    const task = record.agent.split(".", 2).join(".");
    if (record.type === "model.replied") {
      models.add(record.model);
      steps.set(task, (steps.get(task) ?? 0) + 1);
    } else if (record.type === "turn.ended" && record.agent === task) {
      const { error } = record.outcome;
      hasHadFairTry.set(task, !error || OWN_FAULTS.includes(error.code));
    }
  }
  const exercises = results.map(({ id, status, attempts, usage, error, sessionId }): Outcome => {
    const hasFailed = status === "failed" && hasHadFairTry.get(sessionId);
    const verdict = status === "verified" ? "passed" : hasFailed ? "failed" : "unfinished";
    return { id, verdict, attempts, steps: steps.get(sessionId) ?? 0, usage, error, sessionId };
  });
  const languages = [...new Set(exercises.map(({ id }) => id.replace(/\/.*/, "")))].map((name) => [
    name,
    scoreOf(exercises.filter(({ id }) => id.startsWith(`${name}/`))),
  ]);
  return { models: [...models], total: scoreOf(exercises), languages: Object.fromEntries(languages), exercises };
}

export const reportTable = ({ languages, total }: Report): string =>
  table([
    ["", "Exercises", "Passed", "At first try", "Pass rate", "Steps", "Tokens in", "Tokens out", "Cost"],
    ...Object.entries({ ...languages, total }).map(([name, score]) => [
      name,
      ...[score.exercises, score.passed, score.passedFirstAttempt].map(String),
      score.passRate === null ? `${score.unfinished} unfinished` : `${(100 * score.passRate).toFixed(1)}%`,
      String(score.steps),
      count(score.inputTokens),
      count(score.outputTokens),
      score.costUsd === null ? "unknown" : dollars(score.costUsd),
    ]),
  ]);
