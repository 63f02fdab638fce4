import { setTimeout as sleep } from "node:timers/promises";
import { describeFault, faultData } from "../../../core/fault.ts";
import { deferred } from "../../../core/waiting.ts";
import { characterOf } from "../keyboard.ts";
import { shownLine } from "../layout.ts";
import { matchesKey } from "../pi-tui.ts";
import { onHangUp, Screen } from "../screen.ts";
import { dim, inverse, red } from "../style.ts";
import { agentRows, matches, sortedAgents, summaryRows } from "./rows.ts";
import { type HostSnapshot, snapshot } from "./snapshot.ts";

const REFRESH_MS = 1000;

/** Only the rows in sight are laid out, so a thousand agents draw as fast as ten. */
class Top {
  readonly screen: Screen = new Screen({
    view: (width, height) => this.lines(width, height),
    onKey: (key) => this.press(key),
    isFullScreen: true,
  });
  readonly left = deferred<number>();
  problem = "";
  private first = 0;
  private pageRows = 1;
  private filter = "";
  private isFiltering = false;

  constructor(public hosts: HostSnapshot[]) {}

  private press(key: string): void {
    const typed = characterOf(key);
    const { pageRows } = this;
    const moves = { up: -1, down: 1, pageUp: -pageRows, pageDown: pageRows, home: -Infinity, end: Infinity };
    const move = (Object.keys(moves) as (keyof typeof moves)[]).find((name) => matchesKey(key, name));
    if (matchesKey(key, "ctrl+c") || (typed === "q" && !this.isFiltering)) this.left.resolve(0);
    else if (matchesKey(key, "ctrl+z")) this.screen.suspend();
    else if (move) this.first = Math.max(0, Math.min(this.first + moves[move], Number.MAX_SAFE_INTEGER));
    else if (matchesKey(key, "escape")) Object.assign(this, { filter: "", isFiltering: false });
    else if (!this.isFiltering) this.isFiltering = typed === "/";
    else if (matchesKey(key, "enter")) this.isFiltering = false;
    else
      this.filter = matchesKey(key, "backspace") ? [...this.filter].slice(0, -1).join("") : this.filter + (typed ?? "");
    this.screen.redraw();
  }

  private lines(width: number, height: number): string[] {
    const summary = summaryRows(this.hosts, width);
    const room = Math.max(3, height - 8);
    const top =
      summary.length > room ? [...summary.slice(0, room - 1), dim("… `runtime top | less` lists all")] : summary;
    const agents = sortedAgents(this.hosts).filter((agent) => matches(agent, this.filter));
    this.pageRows = Math.max(1, height - top.length - 3);
    this.first = Math.max(0, Math.min(this.first, agents.length - this.pageRows));
    const visible = agents.slice(this.first, this.first + this.pageRows);
    const rows = [...top, "", ...(visible.length > 0 ? agentRows(visible, width) : [])];
    const place =
      visible.length < agents.length ? `${this.first + 1}–${this.first + visible.length} of ${agents.length} · ` : "";
    const filter =
      this.isFiltering || this.filter ? `/${shownLine(this.filter)}${this.isFiltering ? inverse(" ") : ""}  ` : "";
    const keys = this.isFiltering ? "enter keeps it · esc clears it" : "↑↓ pgup pgdn scroll · / filters · q leaves";
    const gap = Array<string>(Math.max(0, height - rows.length - 1)).fill("");
    return [...rows, ...gap, this.problem ? red(shownLine(this.problem)) : filter + dim(place + keys)];
  }
}

/** Resolves with the exit status once the user has left. */
export async function showLive(home: string, hosts: HostSnapshot[]): Promise<number> {
  const top = new Top(hosts);
  onHangUp(top.left.resolve);
  top.screen.open();
  void (async () => {
    while (true) {
      await sleep(REFRESH_MS);
      await snapshot(home).then(
        (hosts) => Object.assign(top, { hosts, problem: "" }),
        (error) => Object.assign(top, { problem: describeFault(faultData(error)) }),
      );
      top.screen.redraw();
    }
  })();
  return top.left.promise.finally(top.screen.close);
}
