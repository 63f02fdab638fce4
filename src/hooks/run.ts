import { describeFault, faultData } from "../core/fault.ts";
import { oneLine } from "../core/text.ts";
import type { Hook } from "../settings/hook-settings.ts";
import { commandFor, type Occasion } from "./command.ts";
import { combined, type Reply, replyOf } from "./reply.ts";

/** The shell's codes for a program that it cannot run or find. */
const UNRUNNABLE: readonly unknown[] = [126, 127];

async function runHook(hook: Hook, occasion: Occasion): Promise<Reply> {
  const { event, caller, signal, notify } = occasion;
  const { policy, launcher } = caller;
  let reply: Reply;
  let hasRun = false;
  try {
    const result = await launcher.run(await commandFor(hook, occasion), signal);
    reply = replyOf(result, event);
    hasRun = !UNRUNNABLE.includes(result.exitCode);
  } catch (error) {
    signal.throwIfAborted();
    reply = { failure: describeFault(faultData(error)) };
  }
  if (reply.message) notify(reply.message);
  if (!reply.failure) return reply;
  const text = `The ${event} hook \`${oneLine(hook.command, 80)}\` failed (${reply.failure}).`;
  notify(text);
  // A guard that works in the checkout may be missing from a worktree, where nobody is watching.
  const blocks = event === "PreToolUse" && !hasRun && policy.worktree;
  return blocks ? { decision: "block", reason: `${text} A worktree has only the files that are committed.` } : {};
}

/** Runs them side by side. Rejects only once the signal has aborted, and they have all ended. */
export async function runHooks(hooks: readonly Hook[], occasion: Occasion): Promise<Reply> {
  for (const hook of hooks) if (hook.async) runHook(hook, { ...occasion, notify() {} }).catch(() => {});
  const ended = await Promise.allSettled(hooks.filter((hook) => !hook.async).map((hook) => runHook(hook, occasion)));
  return combined(
    ended.map((end) => {
      if (end.status === "rejected") throw end.reason;
      return end.value;
    }),
  );
}
