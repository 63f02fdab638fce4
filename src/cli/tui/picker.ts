import { characterOf } from "./keyboard.ts";
import { pad, shownLine } from "./layout.ts";
import { matchesKey, visibleWidth } from "./pi-tui.ts";
import { bold, cyan, dim } from "./style.ts";

export interface Option {
  label: string;
  note?: string;
}

const VISIBLE_ROWS = 8;

/** A list to choose from with the arrows, narrowed by typing. `onDone` gets the index, or nothing on Esc. */
export class Picker {
  private filter = "";
  private selected: number;

  constructor(
    private readonly title: string,
    private readonly options: readonly Option[],
    private readonly onDone: (index?: number) => void,
    selected = 0,
  ) {
    this.selected = selected;
  }

  private get matching(): Option[] {
    const wanted = this.filter.toLowerCase();
    return this.options.filter(({ label }) => label.toLowerCase().includes(wanted));
  }

  press(key: string): void {
    const { matching } = this;
    const chosen = matching[this.selected];
    const step = Number(matchesKey(key, "down")) - Number(matchesKey(key, "up"));
    if (matchesKey(key, "escape") || matchesKey(key, "ctrl+c")) this.onDone();
    else if (matchesKey(key, "enter")) chosen && this.onDone(this.options.indexOf(chosen));
    else if (step !== 0) this.selected = (this.selected + step + matching.length) % Math.max(1, matching.length);
    else {
      const isErasing = matchesKey(key, "backspace");
      this.filter = isErasing ? [...this.filter].slice(0, -1).join("") : this.filter + (characterOf(key) ?? "");
      this.selected = 0;
    }
  }

  lines(width: number): string[] {
    const { matching, selected } = this;
    const start = Math.max(0, Math.min(selected - VISIBLE_ROWS / 2, matching.length - VISIBLE_ROWS));
    const visible = matching.slice(start, start + VISIBLE_ROWS);
    const widest = (texts: string[]): number => Math.max(0, ...texts.map((text) => visibleWidth(shownLine(text))));
    const room = Math.max(width >> 1, width - 4 - widest(visible.map(({ note }) => note ?? "")));
    const labelWidth = Math.min(room, widest(visible.map(({ label }) => label)));
    const rows = visible.map(({ label, note }, at) => {
      const text = pad(shownLine(label), labelWidth);
      return (start + at === selected ? cyan(`→ ${text}`) : `  ${text}`) + dim(`  ${shownLine(note ?? "")}`);
    });
    const place = matching.length > VISIBLE_ROWS ? `${selected + 1} of ${matching.length} · ` : "";
    return [
      dim("─".repeat(width)),
      `  ${bold(this.title)}  ${shownLine(this.filter)}`,
      ...(rows.length > 0 ? rows : [dim("  Nothing matches.")]),
      dim(`  ${place}↑↓ choose · enter accepts · type to filter · esc cancels`),
      dim("─".repeat(width)),
    ];
  }
}
