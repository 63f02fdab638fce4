// A real terminal: a tmux server on a socket of its own, with a shell in a scratch world.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { CLI, until, type World } from "../support/scratch.ts";

export const PROMPT = "shell>";

export function openTerminal(world: World, { columns = 80, rows = 24 } = {}) {
  const env = { ...world.env, LANG: "C.UTF-8", PS1: `${PROMPT} ` };
  const config = world.write(join(world.root, "tmux.conf"), "set -g status off\nset -g history-limit 20000\n");
  const server = ["-u", "-S", join(world.root, "tmux"), "-f", config];
  const tmux = (...args: string[]) => execFileSync("tmux", [...server, ...args], { env, encoding: "utf8" });
  const shell = world.write(join(world.root, "rc"), `PS1='${PROMPT} '; runtime() { node "${CLI}" "$@"; }\n`);
  const size = ["-x", String(columns), "-y", String(rows)];
  tmux("new-session", "-d", ...size, "-c", world.project, "bash", "--noprofile", "--rcfile", shell);

  const screen = () => tmux("capture-pane", "-p");
  /** The scroll-back and the screen. */
  const text = (...flags: string[]) => tmux("capture-pane", "-p", "-S", "-", ...flags);
  const has = (content: string, wanted: string | RegExp) =>
    typeof wanted === "string" ? content.includes(wanted) : wanted.test(content);

  async function waitFor(check: () => boolean, what: string) {
    await until(() => new Promise((done) => setTimeout(done, 35)).then(check)).catch(() => {
      throw new Error(`Waited in vain for ${what}. The terminal shows:\n${text()}`);
    });
  }
  const press = (...keys: string[]) => void tmux("send-keys", ...keys);
  const type = (typed: string) => press("-l", "--", typed);

  return {
    tmux,
    screen,
    text,
    press,
    type,
    sees: (wanted: string | RegExp) => waitFor(() => has(screen(), wanted), String(wanted)),
    seesNo: (unwanted: string | RegExp) => waitFor(() => !has(screen(), unwanted), `${unwanted} to go`),
    /** Types a line and sends it. */
    enter(line: string) {
      type(line);
      press("Enter");
    },
    /** With `isMarked`, as terminals do for a program that asks them to. */
    paste(pasted: string, isMarked = true) {
      tmux("load-buffer", world.write(join(world.root, "clipboard"), pasted));
      tmux("paste-buffer", ...(isMarked ? ["-p"] : []));
    },
    resize: (x: number, y: number) => void tmux("resize-window", "-x", String(x), "-y", String(y)),
    close() {
      try {
        execFileSync("tmux", [...server, "kill-server"], { env, stdio: "ignore" });
      } catch {
        // The test has closed it already.
      }
    },
  };
}
