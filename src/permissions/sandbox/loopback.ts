// Bubblewrap gives each command a network of its own, in which a background job's server would be out of reach.
// So an agent's first job brings an idle process that holds one network, with only a loopback, for later commands to join.
import { isWithin } from "../../core/ids.ts";
import { deferred } from "../../core/waiting.ts";
import type { Workspace } from "../workspace.ts";
import { emptySandbox } from "./bubblewrap.ts";
import { CHORE, findProgram, succeeds } from "./programs.ts";

const HOLDER = ["--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"];

/** Agent → the words that put a command in its network. Jobs outlive a turn's policy, so this is no part of one. */
const loopbacks = new Map<string, string[]>();

/** The agent's own, or that of an agent above it. */
export const loopbackOf = (agent: string): string[] | undefined =>
  [...loopbacks].find(([owner]) => isWithin(agent, owner))?.[1];

/** It ends with the agent's other processes. False where the system lacks `nsenter` or does not let it in. */
export async function openLoopback(project: Workspace, bwrap: string, agent: string): Promise<boolean> {
  if (loopbackOf(agent)) return true;
  const nsenter = findProgram(project, "nsenter");
  if (!nsenter) return false;
  const started = deferred<string>();
  const argv = [bwrap, ...HOLDER, "/bin/sh", "-c", "echo $$; read never"];
  const holder = project.ground.options.launcher.start(
    { ...CHORE, argv, cwd: "/", env: {}, owner: agent, timeoutMs: Number.POSITIVE_INFINITY },
    { onStdout: started.resolve, keepsStdinOpen: true },
  );
  const ended = holder.result.catch(() => {}).then(() => void loopbacks.delete(agent));
  const pid = await Promise.race([started.promise, ended]);
  if (!pid) return false;
  const entering = [nsenter, "--preserve-credentials", "--user", "--net", "--target", pid.trim()];
  const works = await Promise.race([succeeds(project, [...entering, ...emptySandbox(bwrap)]), ended]);
  if (works) loopbacks.set(agent, entering);
  else await holder.end();
  return Boolean(works);
}
