// Node's "pipes" are sockets, which Linux cannot open by name: `echo x > /dev/stderr` or `tee /dev/stdout` would fail.
import { execFileSync } from "node:child_process";
import { constants, mkdtempSync, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Node cannot make a pipe, so mkfifo makes many at a time. */
const BATCH = 32;

const spare: { readFd: number; writeFd: number }[] = [];

function refill(): void {
  const folder = mkdtempSync(join(tmpdir(), "runtime-pipes-"));
  try {
    const paths = Array.from({ length: BATCH }, (_, at) => join(folder, String(at)));
    execFileSync("mkfifo", paths, { stdio: "ignore" });
    for (const path of paths) {
      const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      spare.push({ readFd, writeFd: openSync(path, constants.O_WRONLY) });
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** A real pipe. The caller closes `writeFd` once a child has it. */
export function openPipe(): { reader: Socket; writeFd: number } {
  const pipe = spare.pop();
  if (pipe) return { reader: new Socket({ fd: pipe.readFd, readable: true, writable: false }), writeFd: pipe.writeFd };
  refill();
  return openPipe();
}
