import { execFileSync } from "node:child_process";

/** Tests drive the built CLI, so they start by building it. */
export default function build() {
  execFileSync(process.execPath, ["--import", "tsx", "scripts/build.ts"], { stdio: "inherit" });
}
