import { isFolder } from "../../core/paths.ts";
import type { Layout } from "./layout.ts";

export const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** What ordinary programs need. Services that start other programs or hand out passwords are not among them. */
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty system-socket)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd"))
(allow file-read*)
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|ptmx|dtracehelper|stdout|stderr|fd/[0-9]+)$"))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))`;

/** A named operation beats a wildcard in any order, so allowing and denying use the same names. */
const READ = "file-read-data file-read-xattr";

const NETWORK = `(allow network-outbound (remote ip "*:*") (remote unix-socket (literal "/private/var/run/mDNSResponder")))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.trustd.agent"))`;

/**
 * Later lines win, so paths go from short to long. They are passed as parameters, and so never read as syntax.
 * Unlike a mount, a line can forbid a path that does not exist yet.
 */
export function inSeatbelt(layout: Layout, temp: string, hasNetwork: boolean, argv: readonly string[]): string[] {
  const watched = layout.watched.map(({ path }) => path).filter((path) => !isFolder(path));
  const lists: [(path: string) => string, string[]][] = [
    [(path) => `(allow ${READ} file-write* (subpath ${path}))`, [...layout.writable, temp]],
    [(path) => `(allow network-bind (local unix-socket (subpath ${path})))`, [temp]],
    [(path) => `(allow network-outbound (remote unix-socket (subpath ${path})))`, [temp]],
    [(path) => `(deny file-write-unlink (literal ${path}))`, [...layout.writable, ...layout.pinned]],
    [(path) => `(allow ${READ} (subpath ${path})) (deny file-write* (subpath ${path}))`, layout.readOnly],
    [(path) => `(deny file-write* (subpath ${path}))`, [...layout.guarded, ...watched]],
    [(path) => `(deny ${READ} file-write* (subpath ${path}))`, layout.hidden],
  ];
  const entries = lists
    .flatMap(([line, paths]) => paths.map((path) => ({ line, path })))
    .sort((a, b) => a.path.length - b.path.length);
  const lines = entries.map(({ line }, index) => line(`(param "P${index}")`));
  const parameters = entries.map(({ path }, index) => `-DP${index}=${path}`);
  return [SANDBOX_EXEC, "-p", [BASE, hasNetwork ? NETWORK : "", ...lines].join("\n"), ...parameters, "--", ...argv];
}
