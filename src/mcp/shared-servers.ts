import { hashOf } from "../core/text.ts";
import type { Launcher } from "../launcher/launcher.ts";
import type { Definition } from "./definition.ts";
import { Server } from "./server.ts";

/** Variables that differ from one terminal to the next, and mean nothing to a server. */
const OF_THE_TERMINAL =
  /^(_|(OLD)?PWD|SHLVL|COLUMNS|LINES|STY|WINDOW(ID)?|GPG_TTY|SSH_(TTY|CLIENT|CONNECTION)|XDG_SESSION_ID|WT_SESSION)$|^(I?TERM|(COLOR|WEZ)TERM|GNOME_TERMINAL|TMUX|KITTY|KONSOLE|ALACRITTY)(_|$)/;

/** A launcher stands for its host. */
const serversOfHosts = new WeakMap<Launcher, Map<string, Server>>();

/**
 * The host's one server for this project and definition, until its last holder releases it. A client with another
 * environment gets another, since that may hold another account's credentials.
 */
export function holdServer(
  launcher: Launcher,
  project: string,
  definition: Definition,
): { server: Server; release(): Promise<void> } {
  const env = Object.entries(definition.target.env).filter(([variable]) => !OF_THE_TERMINAL.test(variable));
  const key = hashOf(JSON.stringify([project, definition], (field, value) => (field === "env" ? env.sort() : value)));
  const servers = serversOfHosts.get(launcher) ?? new Map<string, Server>();
  const server = servers.get(key) ?? new Server(definition, launcher);
  serversOfHosts.set(launcher, servers.set(key, server));
  server.holders++;
  async function release(): Promise<void> {
    if (--server.holders > 0) return;
    servers.delete(key);
    await server.stop();
  }
  return { server, release };
}
