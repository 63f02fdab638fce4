import { NO_USAGE } from "../core/usage.ts";
import type { TaskResult, TaskStatus } from "../journal/batch-records.ts";

export const isSuccess = (status: TaskStatus | undefined): boolean => status === "verified" || status === "done";

/** The result of a task that did not run, and the start of every other. */
export const bareResult = (id: string, status: TaskStatus, error: string | null): TaskResult => ({
  id,
  status,
  answer: null,
  error,
  attempts: 0,
  branch: null,
  changedFiles: [],
  usage: NO_USAGE,
  durationMs: 0,
  sessionId: null,
});

const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)\//i;
const TEST_NAME = /(^|[/._-])(tests?|spec|conftest)\.[^/]+$|(^|\/)test[_-][^/]+$|[a-z0-9](Tests?|Spec)\.\w+$/;

/** By the naming habits of the common test runners. */
export const isTestFile = (path: string): boolean => TEST_FOLDER.test(path) || TEST_NAME.test(path);

/** Notes what a reviewer should know of its `changedFiles`. They are `isComplete` unless changes may have gone unseen. */
export function remarkOnChanges(result: TaskResult, isComplete: boolean): void {
  const tests = result.changedFiles.filter(isTestFile);
  if (tests.length > 0) result.changedTestFiles = tests;
  if (result.changedFiles.length === 0 && isComplete) result.changedNothing = true;
}
