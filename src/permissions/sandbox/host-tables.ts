// What the Linux kernel lists about this machine, read afresh for each command.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { below, destinationOf, entryAt } from "../../core/paths.ts";

/** The seven fields before a socket's name. The name is printed as it is, line breaks too. */
const SOCKET_FIELDS = /\n[\da-f]+:(?: +[\dA-F]+){6}/;

/** A socket can be connected to through a read-only mount, and from another network namespace. */
export const hostSockets = (): string[] =>
  [...new Set(readFileSync("/proc/net/unix", "utf8").slice(0, -1).split(SOCKET_FIELDS))]
    .flatMap((name) => (name.startsWith(" /") ? destinationOf(name.slice(1)) : []))
    .filter((path) => entryAt(path)?.isSocket());

const escaped = (path: string): string =>
  path.replace(/[ \t\n\\]/g, (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`);

type Mount = Record<"id" | "parent" | "device" | "source" | "point", string>;

/** Goes down from mount to mount, as a look-up does. Of two on one parent, the shallower hides the deeper. */
function mountAt(path: string, table: readonly Mount[]): Mount | undefined {
  const around = table.filter(({ point }) => below(point, path) !== undefined);
  const from = (mount: Mount | undefined): Mount | undefined =>
    mount && (from(around.find((each) => each !== mount && each.parent === mount.id)) ?? mount);
  return from(around.find(({ id, parent }) => id === parent || !table.some((each) => each.id === parent)));
}

/** For each real path, the device, source and mount point that the table shows once it is mounted on itself. */
export function selfMountEntries(paths: readonly string[], mountinfo?: string): string[] {
  if (paths.length === 0) return [];
  const table = (mountinfo ?? readFileSync("/proc/self/mountinfo", "utf8"))
    .trimEnd()
    .split("\n")
    .map((line): Mount => {
      const [id = "", parent = "", device = "", source = "", point = ""] = line.split(" ", 5);
      return { id, parent, device, source, point };
    })
    .sort((a, b) => a.point.length - b.point.length);
  return paths.map(escaped).map((path) => {
    const mount = mountAt(path, table);
    // In a chroot, the table has no line for the root.
    if (!mount) return `${path} ${path} `;
    return ` ${mount.device} ${join(mount.source, below(mount.point, path) ?? "")} ${path} `;
  });
}
