import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { below, destinationOf, entryAt } from "../paths.ts";
import type { Layout } from "./layout.ts";

export interface Enclosure {
  layout: Layout;
  /** The host folder that is the command's /tmp. */
  temp: string;
  hasNetwork: boolean;
  /** Places that the command needs even if they lie in a folder that the sandbox replaces. */
  needed: string[];
  /** Host files or folders that appear at another path. */
  replaced: { source: string; path: string; isWritable?: boolean }[];
  /** Where a protected path that the command made is moved to. */
  setAsideFolder: string;
  cwd: string;
}

export const SET_ASIDE_NOTE = "is protected, so the sandbox moved it to";

/**
 * Runs outside the sandbox: `sh -c WATCH folder (path target)… -- bwrap…`. A mount cannot forbid a name without
 * leaving a file of that name in the project, so what appears under a protected name is moved away afterwards.
 * On a signal it pauses, for the sandbox's processes to be gone.
 */
const WATCH = `trap 'command -p sleep 0.01' TERM INT HUP
enter() { while [ "$1" != -- ]; do shift 2; done; shift; "$@"; }
enter "$@"; status=$?
while [ "$1" != -- ]; do
  if [ -z "$2" ] || [ "$(command -p readlink -- "$1")" != "$2" ]; then
    if [ -e "$1" ] || [ -L "$1" ]; then
      command -p mkdir -p "$0" && kept=$(command -p mktemp -d "$0/XXXXXX") || kept="$1.set-aside"
      command -p chmod u+w "\${1%/*}"
      command -p mv -f -- "$1" "$kept" || command -p mv -fT -- "$1" "$1.set-aside.$$"
      echo "$1 ${SET_ASIDE_NOTE} $kept" >&2
      [ "$status" != 0 ] || status=1
    fi
    [ -z "$2" ] || command -p ln -s -- "$2" "$1"
  fi
  shift 2
done
exit "$status"`;

/** As process 1, this shell's end is the end of every process in the sandbox, before bubblewrap returns. */
const INIT = ["/bin/sh", "-c", '"$@"; exit $?', "sandbox"];

/** Root keeps its capabilities unless they are dropped, and could then undo the mounts. */
export const ISOLATION = [
  ...["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1"],
  ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
];

/** Other programs' sockets and scratch files live in these. */
const REPLACED_FOLDERS = ["/tmp", "/var/tmp", "/run"];

/** A socket can be connected to through a read-only mount, and from another network namespace. */
const hostSockets = (): string[] =>
  [...new Set(readFileSync("/proc/net/unix", "utf8").match(/(?<=\d )\/.*/g))].map((path) => destinationOf(path));

type Kind = "replaced" | "read" | "write" | "pinned" | "guarded" | "hidden";

/** Outer paths first, and only the mounts that change something. Of two for one path, the stricter holds. */
function mountsOf({ layout, needed }: Enclosure): Map<string, Kind> {
  const replaced = REPLACED_FOLDERS.filter((path) => entryAt(path)?.isDirectory());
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
    ["pinned", layout.pinned],
    ["write", layout.writable],
    ["read", layout.readOnly],
    ["guarded", layout.guarded],
    ["hidden", [...layout.hidden, ...hostSockets()]],
  ];
  const wanted = new Map(lists.flatMap(([kind, paths]) => paths.map((path): [string, Kind] => [path, kind])));
  const mounts = new Map<string, Kind>();
  const kindAround = (path: string): Kind =>
    path === "/" ? "read" : (mounts.get(dirname(path)) ?? kindAround(dirname(path)));
  for (const [path, kind] of [...wanted].sort(([a], [b]) => a.length - b.length)) {
    const around = kindAround(path);
    const mount = kind === "pinned" ? "write" : kind === "guarded" ? "read" : kind;
    const isUnseen = kind === "hidden" && around === "replaced";
    if ((mount === kind ? kind !== around && !isUnseen : around === "write") && entryAt(path)) mounts.set(path, mount);
  }
  return mounts;
}

export function inBubblewrap(bwrap: string, enclosure: Enclosure, argv: readonly string[]): string[] {
  const options = [...ISOLATION, ...(enclosure.hasNetwork ? ["--share-net"] : [])];
  const emptied: string[] = [];
  for (const [path, kind] of mountsOf(enclosure)) {
    if (kind === "write") options.push("--bind", path, path);
    else if (kind === "read") options.push("--ro-bind-try", path, path);
    else if (kind === "replaced") options.push(...(path === "/tmp" ? ["--bind", enclosure.temp] : ["--tmpfs"]), path);
    // Devices do not open on such a mount, so a read fails as it would without permission.
    else if (!entryAt(path)?.isDirectory()) options.push("--ro-bind", "/dev/null", path);
    else {
      options.push("--tmpfs", path);
      emptied.push(path);
    }
  }
  for (const { source, path, isWritable } of enclosure.replaced)
    options.push(isWritable ? "--bind" : "--ro-bind", source, path);
  for (const path of emptied) options.push("--remount-ro", path);
  const watched = enclosure.layout.watched.flatMap(({ path, target = "" }) => [path, target]);
  const inside = [bwrap, ...options, "--chdir", enclosure.cwd, "--", ...INIT, ...argv];
  return ["/bin/sh", "-c", WATCH, enclosure.setAsideFolder, ...watched, "--", ...inside];
}
