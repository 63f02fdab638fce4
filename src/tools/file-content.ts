import { createHash, webcrypto } from "node:crypto";
import { closeSync, constants, openSync, read, readSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { below, entryAt } from "../core/paths.ts";
import { hashOf } from "../core/text.ts";
import { refusal } from "./refusal.ts";
import type { Caller } from "./tool.ts";

/** Up to this size, work is done in place: it takes less time than a trip to the thread pool. */
export const SMALL_BYTES = 256 * 1024;
/** Edit and Write hold both versions of a file in memory, and the journal may hold the old one. */
export const MAX_CHANGE_BYTES = 16 * 1024 * 1024;
export const BOM = "\ufeff";
const SNIFF_BYTES = 8192;

const readAsync = promisify(read);

/** Undefined when nothing is there. Refuses what is not a file, before anything opens it: a pipe would never end. */
export function statOfFile(path: string): Stats | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isFile()) return stats;
  if (stats.isDirectory()) throw refusal(`${path} is a folder.`, "List its files with Glob.");
  throw refusal(`${path} is a pipe, socket or device, not a file.`, "The file tools take regular files only.");
}

/** After a `cd`, models go on writing paths from the root. */
export function missingFile(path: string, { cwd, root }: Pick<Caller, "cwd" | "root">): Error {
  const relative = below(cwd, path);
  const meant = relative && cwd !== root && join(root, relative);
  return refusal(
    `${path} does not exist.`,
    meant && entryAt(meant) ? `The shell is in ${cwd}. Did you mean ${meant}?` : "Find the file with Glob.",
  );
}

/** A file's bytes. Every chunk but the last is full, unless the file belongs to the kernel. */
export async function* chunksOf(path: string, { size }: Stats, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    for (let position = 0; ; ) {
      signal?.throwIfAborted();
      // The size is only a hint: a log grows, and /proc says 0.
      const wanted = position > size ? SMALL_BYTES : Math.min(SMALL_BYTES, Math.max(size - position, 1024));
      const chunk = Buffer.allocUnsafe(wanted);
      const count =
        position < SMALL_BYTES
          ? readSync(fd, chunk, 0, wanted, null)
          : (await readAsync(fd, chunk, 0, wanted, null)).bytesRead;
      if (count === 0) return;
      position += count;
      yield chunk.subarray(0, count);
    }
  } finally {
    closeSync(fd);
  }
}

export async function contentOf(path: string, stats: Stats): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of chunksOf(path, stats)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** `hashOf`, off the main thread when the content is big. */
export const hashOfContent = async (content: Buffer): Promise<string> =>
  content.length <= SMALL_BYTES
    ? hashOf(content)
    : Buffer.from(await webcrypto.subtle.digest("SHA-256", content)).toString("hex");

/** `hashOf`, for content that comes in pieces. */
export const startHash = (): ReturnType<typeof createHash> => createHash("sha256");

/** Throws unless these first bytes of a file are those of text. */
export function requireText(path: string, start: Buffer): void {
  const magic = start.toString("latin1", 0, 5);
  if (magic.startsWith("\xff\xfe") || magic.startsWith("\xfe\xff")) {
    throw refusal(`${path} is UTF-16, not UTF-8.`, "Use Bash with iconv to read or convert it.");
  }
  if (magic === "%PDF-" || start.subarray(0, SNIFF_BYTES).includes(0)) {
    throw refusal(`${path} is a binary file, not UTF-8 text.`, "Use Bash with a program that knows its format.");
  }
}
