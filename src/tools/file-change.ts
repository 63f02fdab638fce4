// The one way in which files are changed: one at a time for each path, recorded first, and replaced atomically.
import {
  closeSync,
  fchmodSync,
  fchownSync,
  fdatasync,
  fstatSync,
  mkdirSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  unlinkSync,
  writeFile,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { errnoOf } from "../core/fault.ts";
import { destinationOf } from "../core/paths.ts";
import { hashOf, oneLine } from "../core/text.ts";
import type { FileChange } from "../core/tool-result.ts";
import type { Launcher } from "../launcher/launcher.ts";
import { chunksOf, contentOf, SMALL_BYTES, startHash } from "./file-content.ts";
import { refusal } from "./refusal.ts";

const writeAsync = promisify(writeFile);
const syncData = promisify(fdatasync);

/** The last change queued for each real path. */
const queues = new Map<string, Promise<unknown>>();

/** Runs `work` once every earlier change to this real path has ended, whichever agent made it. */
export async function inTurn<T>(path: string, work: () => Promise<T>): Promise<T> {
  const turn = (queues.get(path) ?? Promise.resolve()).then(work, work);
  queues.set(path, turn);
  try {
    return await turn;
  } finally {
    if (queues.get(path) === turn) queues.delete(path);
  }
}

function statOrNothing(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (errnoOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Null when no regular file is there. */
export async function hashOfFile(path: string): Promise<string | null> {
  const stats = statOrNothing(path);
  if (!stats?.isFile()) return null;
  const hash = startHash();
  for await (const chunk of chunksOf(path, stats)) hash.update(chunk);
  return hash.digest("hex");
}

/** Where new content waits to be renamed into place. The name can be worked out again after a crash. */
const draftOf = (path: string, hash: string): string =>
  join(dirname(path), `.runtime-${hashOf(path + hash).slice(0, 16)}.tmp`);

/** Removes what a crash in the middle of this change may have left beside the file. */
export const discardDraft = ({ path, afterHash }: FileChange): Promise<void> =>
  inTurn(path, async () => unlinkSync(draftOf(path, afterHash))).catch(() => {});

function copyOwner(fd: number, { uid, gid }: Stats): void {
  const draft = fstatSync(fd);
  // Only root can give a file away. Anyone else keeps at least its group, or fails.
  const owner = process.geteuid?.() === 0 ? uid : draft.uid;
  try {
    if (owner !== draft.uid || gid !== draft.gid) fchownSync(fd, owner, gid);
  } catch {
    throw refusal("Replacing the file would lose its owner or group.", "Rewrite it in place with Bash.");
  }
}

/** Under a Linux ACL the group's bits are its mask. Without the ACL, they would become the group's own rights. */
const mayHideAcl = ({ mode }: Stats): boolean => process.platform === "linux" && ((mode >> 3) & ~mode & 0o7) !== 0;

/** Node has no call for this. The draft is named by its descriptor, which no command can swap for a link. */
async function copyAcl(path: string, fd: number, launcher: Launcher): Promise<void> {
  const { exitCode, stderr } = await launcher.run({
    argv: ["cp", "--attributes-only", "--preserve=mode", "--", path, `${realpathSync("/proc/self")}/fd/${fd}`],
    cwd: "/",
    // Not the client's, which may hold an agent's folders. The last is NixOS's.
    env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" },
    owner: "file-change",
    timeoutMs: 60_000,
    maxOutputBytes: 4096,
    leavesNothing: true,
  });
  if (exitCode === 0) return;
  throw refusal(
    `Replacing the file could widen its group's rights, since cp could not copy them: ${oneLine(stderr, 200)}`,
    "Rewrite it in place with Bash, or install GNU coreutils.",
  );
}

export interface Version {
  content: Buffer;
  stats: Stats;
}

async function isStill(path: string, version: Version | undefined): Promise<boolean> {
  const now = statOrNothing(path);
  if (destinationOf(path) !== path) return false;
  if (!now || !version) return !now && !version;
  const { content, stats } = version;
  if (now.size !== content.length || now.mode !== stats.mode || now.nlink !== stats.nlink) return false;
  // Reading a big file yields, so a save during the reading has to be caught too.
  return content.equals(await contentOf(path, now)) && statOrNothing(path)?.ctimeMs === now.ctimeMs;
}

/**
 * Puts `content` at a real path, unless what is there is no longer `expected` (undefined: nothing): then it returns
 * false. Whatever fails, the file holds all of the old content or all of the new. Call it `inTurn`.
 */
export async function replaceFile(
  path: string,
  expected: Version | undefined,
  { content, hash }: { content: Buffer; hash: string },
  launcher: Launcher,
): Promise<boolean> {
  if (destinationOf(path) !== path) return false;
  if (!expected) mkdirSync(dirname(path), { recursive: true });
  const draft = draftOf(path, hash);
  if (statOrNothing(draft)) rmSync(draft);
  const fd = openSync(draft, "wx", expected ? 0o600 : 0o666);
  let isInPlace = false;
  try {
    if (content.length <= SMALL_BYTES) writeFileSync(fd, content);
    else await writeAsync(fd, content);
    if (expected) {
      copyOwner(fd, expected.stats);
      if (mayHideAcl(expected.stats)) await copyAcl(path, fd, launcher);
      fchmodSync(fd, expected.stats.mode & 0o7777);
    }
    await syncData(fd);
    // Checked last, with no wait before the rename, so that a save made during any earlier wait survives.
    if (!(await isStill(path, expected))) return false;
    renameSync(draft, path);
    isInPlace = true;
    return true;
  } finally {
    closeSync(fd);
    if (!isInPlace) rmSync(draft, { force: true });
  }
}

/** Puts back what a change replaced, unless the file has changed since. Safe to repeat. */
export function revertChange(
  { path, beforeHash, afterHash, reverse }: FileChange,
  launcher: Launcher,
): Promise<"reverted" | "changed-since"> {
  return inTurn(path, async () => {
    const hash = await hashOfFile(path);
    if (hash === beforeHash) return "reverted";
    if (hash !== afterHash || destinationOf(path) !== path) return "changed-since";
    if (beforeHash === null) {
      rmSync(path);
      return "reverted";
    }
    if (!reverse) return "changed-since";
    const stats = statSync(path);
    const current = await contentOf(path, stats);
    const content = Buffer.concat([
      current.subarray(0, reverse.offset),
      Buffer.from(reverse.base64, "base64"),
      current.subarray(reverse.offset + reverse.length),
    ]);
    const isReverted =
      hashOf(content) === beforeHash &&
      (await replaceFile(path, { content: current, stats }, { content, hash: beforeHash }, launcher));
    return isReverted ? "reverted" : "changed-since";
  });
}
