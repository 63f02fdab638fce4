// What the Linux kernel lists about this machine, read afresh for each command.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { below, destinationOf } from "../../core/paths.ts";

/** A socket can be connected to through a read-only mount, and from another network namespace. */
export const hostSockets = (): string[] =>
  [...new Set(readFileSync("/proc/net/unix", "utf8").match(/(?<=\d )\/.*/g))].map((path) => destinationOf(path));

const escaped = (path: string): string =>
  path.replace(/[ \t\n\\]/g, (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`);

/** For each real path, the device, source and mount point that the table shows once it is mounted on itself. */
export function selfMountEntries(paths: readonly string[]): string[] {
  if (paths.length === 0) return [];
  // The last mount that covers a path is the one that is seen, unless an earlier one is deeper.
  const table = readFileSync("/proc/self/mountinfo", "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => line.split(" ", 5).slice(2) as [device: string, source: string, point: string])
    .sort((a, b) => a[2].length - b[2].length);
  return paths.map(escaped).map((path) => {
    const [device, source, point] = table.findLast((mount) => below(mount[2], path) !== undefined) ?? [];
    // In a chroot, the table has no line for the root.
    if (point === undefined) return `${path} ${path} `;
    return ` ${device} ${join(source ?? "/", below(point, path) ?? "")} ${path} `;
  });
}
