import { dirname, join } from "node:path";
import { below, entryAt, isFolder, isInside } from "../../core/paths.ts";
import type { Command } from "../../launcher/command.ts";
import { WATCH_LIST, type Watched } from "../../state/sandbox-records.ts";
import { hostSockets, selfMountEntries } from "./host-tables.ts";
import type { Layout } from "./layout.ts";
import { INNER, OUTER } from "./shell-scripts.ts";

export interface Enclosure {
  layout: Layout;
  /** The workspace's folder in the state folder. Its `tmp` is the command's /tmp. */
  scratch: string;
  /** Places that the command needs even if they lie in a folder that the sandbox replaces. */
  needed: string[];
  /** Where a protected path that the command made is moved to. */
  setAsideFolder: string;
  cwd: string;
  /** Options for one more mount, over all others. */
  mounted?: string[];
  /** The words that enter the network which it is to use: none for the host's. Without this, it has one of its own. */
  network?: string[];
}

/** Root keeps its capabilities unless they are dropped, and could then undo the mounts. */
const ISOLATION = [
  ...["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1"],
  ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
];

/** Succeeds wherever the sandbox works. */
export const emptySandbox = (bwrap: string): string[] => [bwrap, ...ISOLATION, "/bin/sh", "-c", ":"];

/** Other programs' sockets and scratch files live in these. */
const REPLACED_FOLDERS = ["/tmp", "/var/tmp", "/run"];

type Kind = "replaced" | "read" | "write" | "guarded" | "hidden";

/** Outer paths first, and only the mounts that change something. Of two for one path, the stricter holds. */
function mountsOf({ layout, needed }: Enclosure, sockets: readonly string[]): Map<string, Kind> {
  const replaced = REPLACED_FOLDERS.filter((path) => isFolder(path));
  // A project in /tmp keeps its surroundings, read-only, as it would anywhere else.
  const surroundings = needed.flatMap((path) =>
    replaced.flatMap((folder) => {
      const name = below(folder, path)?.split("/")[0];
      return !name ? [] : folder === "/run" ? path : `${folder}/${name}`;
    }),
  );
  const lists: [Kind, string[]][] = [
    ["replaced", replaced],
    ["read", surroundings],
    ["write", layout.writable],
    ["read", layout.readOnly],
    ["guarded", layout.guarded],
    ["hidden", [...layout.hidden, ...sockets]],
  ];
  const wanted = new Map(lists.flatMap(([kind, paths]) => paths.map((path): [string, Kind] => [path, kind])));
  const mounts = new Map<string, Kind>();
  const kindAround = (path: string): Kind =>
    path === "/" ? "read" : (mounts.get(dirname(path)) ?? kindAround(dirname(path)));
  for (const [path, kind] of [...wanted].sort(([a], [b]) => a.length - b.length)) {
    const around = kindAround(path);
    const isUnseen = kind === "hidden" && around === "replaced";
    const isNeeded = kind === "guarded" ? around === "write" : kind !== around && !isUnseen;
    if (isNeeded && entryAt(path)) mounts.set(path, kind);
  }
  return mounts;
}

/**
 * A folder cannot be renamed while anything is mounted on it, even out of sight. So each pinned folder gets a mount,
 * and the workspace is mounted again over them: files still move between them as on one file system.
 */
function writable(folder: string, pinned: readonly string[]): string[] {
  const bind = ["--bind", folder, folder];
  const pins = [...new Set(pinned)].filter((path) => isInside(folder, path) && isFolder(path));
  if (pins.length === 0) return bind;
  return [...bind, ...pins.sort((a, b) => b.length - a.length).flatMap((path) => ["--tmpfs", path]), ...bind];
}

/** Bubblewrap fails when a path goes away before its mount is made. The next try leaves out what has gone. */
export function inBubblewrap(
  bwrap: string,
  enclosure: Enclosure,
  argv: readonly string[],
): Pick<Command, "argv" | "argvAgain"> {
  // Listed once, or on a busy machine each try would bring new ones to lose.
  const sockets = hostSockets();
  const argvAgain = (): string[] => wordsFor(bwrap, enclosure, sockets, argv);
  return { argv: argvAgain(), argvAgain };
}

function wordsFor(bwrap: string, enclosure: Enclosure, sockets: readonly string[], argv: readonly string[]): string[] {
  const { layout, scratch, network, mounted = [] } = enclosure;
  const options = [...ISOLATION, ...(network ? ["--share-net"] : [])];
  const mounts = [...mountsOf(enclosure, sockets)];
  const temp = ["--bind", join(scratch, "tmp")];
  const emptied: string[] = [];
  for (const [path, kind] of mounts) {
    if (kind === "write") options.push(...writable(path, layout.pinned));
    else if (kind === "read" || kind === "guarded") options.push("--ro-bind", path, path);
    else if (kind === "replaced") options.push(...(path === "/tmp" ? temp : ["--tmpfs"]), path);
    // Devices do not open on such a mount, so a read fails as it would without permission.
    else if (!isFolder(path)) options.push("--ro-bind", "/dev/null", path);
    else {
      options.push("--tmpfs", path);
      emptied.push(path);
    }
  }
  options.push(...mounted, ...emptied.flatMap((path) => ["--remount-ro", path]));
  const points = mounts.flatMap(([path, kind]) => (kind === "hidden" ? path : []));
  // What has gone has no mount to protect it, and must not be made anew.
  const gone = layout.guarded
    .filter((path) => !entryAt(path) && entryAt(dirname(path)))
    .map((path): Watched => ({ path }));
  const watched = [...layout.watched, ...gone].flatMap(({ path, target = "" }) => [path, target]);
  const expected = selfMountEntries(mounts.flatMap(([path, kind]) => (kind === "guarded" ? path : [])));
  return [
    ...["/bin/sh", "-c", OUTER, enclosure.setAsideFolder, join(scratch, WATCH_LIST), ...watched, "--", ...points, "--"],
    ...[...(network ?? []), bwrap, ...options, "--chdir", enclosure.cwd, "--"],
    ...["/bin/sh", "-c", INNER, "sandbox", ...expected, "--", ...argv],
  ];
}
