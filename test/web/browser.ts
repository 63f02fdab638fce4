import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { until, type World } from "../support/scratch.ts";

/** Chromium from PATH, kept from its own use of the network. */
export const launchBrowser = (home: string) =>
  chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
    env: { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: home },
  });

/** Starts `runtime web`, and gives the address that it prints. */
export async function startWeb(world: Pick<World, "start">, ...args: string[]) {
  const web = world.start(["web", ...args]);
  return { ...web, url: await until(() => /^(\S+)\n/.exec(web.output.stdout)?.[1]) };
}
