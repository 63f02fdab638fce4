// What Edit and Write share: the checks on a file, the preview and the recorded change.

import { accessSync, constants } from "node:fs";
import type * as z from "zod";
import { destinationOf, isInside } from "../core/paths.ts";
import { KEY_MASK } from "../core/text.ts";
import { absolutePath, shownPath } from "./caller-paths.ts";
import { inTurn, replaceFile, type Version } from "./file-change.ts";
import { contentOf, hashOfContent, MAX_CHANGE_BYTES, requireText, statOfFile } from "./file-content.ts";
import { diffOf, sharedEnds } from "./file-diff.ts";
import { refusal } from "./refusal.ts";
import type { Caller, Tool } from "./tool.ts";

const DISPLAY_DIFF_CHARS = 16_000;
const PREVIEW_DIFF_CHARS = 400_000;

/** Text that stands in a tool result for something else. Written back, it would destroy the real thing. */
const PLACEHOLDERS = [
  {
    text: KEY_MASK,
    remedy: "It hides a secret in what you read. Use Edit on a span that leaves that secret out.",
  },
  {
    text: "\ufffd",
    remedy: "It stands for bytes that are not UTF-8. Leave those bytes out of the change, or use an escape sequence.",
  },
];

export interface Target {
  /** As the model should see it. */
  name: string;
  /** Undefined when the file does not exist. */
  before: Buffer | undefined;
  wasSeen: boolean;
}

export interface Revision {
  after: Buffer;
  /** What was done, such as "Edited". */
  verb: string;
  detail: string;
}

export function requireChangeable(name: string, bytes: number): void {
  if (bytes <= MAX_CHANGE_BYTES) return;
  throw refusal(`Edit and Write stop at ${MAX_CHANGE_BYTES >> 20} MiB, and ${name} passes that.`, "Use Bash.");
}

const stale = (name: string): Error =>
  refusal(
    `${name} has changed since you last saw it, so nothing was written.`,
    "Read it again, then redo the change. For an Edit, the lines around it are enough.",
  );

async function load(path: string, name: string): Promise<Version | undefined> {
  const stats = statOfFile(path);
  if (!stats) return undefined;
  requireChangeable(name, stats.size);
  if (stats.nlink > 1) {
    throw refusal(
      `${name} has ${stats.nlink} hard links, and replacing it would part it from the others.`,
      "If all of them should change, rewrite it in place with Bash.",
    );
  }
  // A rename would get round a file that was made read-only.
  accessSync(path, constants.W_OK);
  const content = await contentOf(path, stats);
  requireText(name, content);
  return { content, stats };
}

/** A tool that gives one file new content. `revise` throws when it cannot. */
export function defineFileTool<Input extends { file_path: string }>({
  revise,
  isPartial,
  ...tool
}: {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  /** It changes only text that the model has quoted, and shows it nothing of the rest. */
  isPartial?: boolean;
  revise(input: Input, target: Target, caller: Caller): Revision;
}): Tool<Input> {
  async function plan(input: Input, path: string, caller: Caller) {
    const name = shownPath(absolutePath(input.file_path, caller), caller);
    const version = await load(path, name);
    const before = version?.content;
    const beforeHash = before ? await hashOfContent(before) : null;
    const seenHash = caller.seenFiles.get(path);
    const wasSeen = seenHash === beforeHash;
    // Nobody else works in a task's worktree: what changed there was the task's own sed or formatter.
    const isOwnChange = isPartial && caller.policy.worktree && isInside(caller.policy.worktree.top, path);
    if (before && seenHash && !wasSeen && !isOwnChange) throw stale(name);
    const revision = revise(input, { name, before, wasSeen }, caller);
    requireChangeable(name, revision.after.length);
    for (const { text, remedy } of PLACEHOLDERS) {
      if (revision.after.includes(text) && !before?.includes(text)) {
        throw refusal(`The new text holds the placeholder "${text}", which is not in ${name}.`, remedy);
      }
    }
    return { name, version, before, beforeHash, wasSeen, ...revision };
  }

  return {
    ...tool,
    access: (input, caller) => ({ kind: "write", path: absolutePath(input.file_path, caller) }),
    async preview(input, caller) {
      const { name, before, after } = await plan(input, destinationOf(absolutePath(input.file_path, caller)), caller);
      return diffOf(name, before, after, PREVIEW_DIFF_CHARS);
    },
    run(input, context) {
      const { caller, signal } = context;
      const path = destinationOf(absolutePath(input.file_path, caller));
      return inTurn(path, async () => {
        const { name, version, before, beforeHash, wasSeen, after, verb, detail } = await plan(input, path, caller);
        const hash = await hashOfContent(after);
        const effects = isPartial && !wasSeen ? undefined : { seen: { path, hash } };
        if (hash === beforeHash) return { text: `${name} already has that content.`, effects };
        signal.throwIfAborted();
        await context.recordChange({ path, beforeHash, afterHash: hash, reverse: before && reverseOf(before, after) });
        signal.throwIfAborted();
        if (!(await replaceFile(path, version, { content: after, hash }, caller.launcher))) throw stale(name);
        const display = { summary: detail, diff: diffOf(name, before, after, DISPLAY_DIFF_CHARS) };
        return { text: `${verb} ${name} (${detail}).`, display, effects };
      });
    },
  };
}

function reverseOf(before: Buffer, after: Buffer): { offset: number; length: number; base64: string } {
  const { start, end } = sharedEnds(before, after);
  return {
    offset: start,
    length: after.length - end - start,
    base64: before.toString("base64", start, before.length - end),
  };
}
