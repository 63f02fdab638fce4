import { lstatSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { Fault, messageOf } from "../core/fault.ts";
import { hashOf } from "../core/text.ts";

/** A longer socket path is cut short without an error. */
const MAX_SOCKET_FOLDER_BYTES = 80;

/** Makes the state folder, or a folder inside it, for its owner alone. */
export function ensureStateFolder(folder: string): string {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  } catch (cause) {
    throw new Fault("bad_settings", `Cannot create ${folder}: ${messageOf(cause)}.`, {
      cause,
      remedy: "Make room, or set RUNTIME_HOME to a folder that you can write to.",
    });
  }
}

/** Where the state folder keeps what belongs to one project. */
export const projectFolder = (home: string, project: string): string =>
  join(home, "projects", hashOf(project).slice(0, 16));

/** Where the user's own programs start while a project is not trusted: `npx` and `python3 -m` run what their folder holds. */
export const neutralFolder = (home: string, project: string): string =>
  ensureStateFolder(join(projectFolder(home, project), "work"));

/** Inside the state folder, unless its path is too long for a socket. */
export function socketFolder(home: string): string {
  const inside = join(home, "sockets");
  if (Buffer.byteLength(inside) <= MAX_SOCKET_FOLDER_BYTES) return inside;
  return `/tmp/runtime-${process.getuid?.()}-${hashOf(home).slice(0, 16)}`;
}

/** Sockets are created open to all, so their folder is what keeps other users out. */
export function ensureSocketFolder(home: string): string {
  const folder = ensureStateFolder(socketFolder(home));
  const info = lstatSync(folder);
  if (info.isDirectory() && info.uid === process.getuid?.() && (info.mode & 0o077) === 0) return folder;
  throw new Fault("bad_settings", `${folder} is open to other users, so it cannot hold the daemon's socket.`, {
    remedy: "Remove it, or make it yours alone with chmod 700.",
  });
}
