import { fit } from "./layout.ts";
import { CURSOR_MARKER, isKeyRelease, ProcessTerminal, visibleWidth } from "./pi-tui.ts";
import { forTerminal } from "./style.ts";

const FRAME_MS = 25;
const RESET = "\x1b[0m";
const ERASE_ROW = "\x1b[2K";
const ERASE_BELOW = "\x1b[J";
const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : "");
/** A terminal that counts a character wider than we do must not add a row that we do not know of. */
const unwrapped = (text: string): string => `\x1b[?7l${text}\x1b[?7h`;
const inOneFrame = (text: string): string => `\x1b[?2026h${text}\x1b[?2026l`;

interface ScreenOptions {
  /** The rows that still change. Only the last `height` of them are shown. */
  view(width: number, height: number): string[];
  onKey(key: string): void;
  /** Takes the terminal's alternate screen, and leaves nothing behind. */
  isFullScreen?: boolean;
}

/**
 * The terminal, in two parts. What is printed goes to its own scroll-back, once, and is forgotten. Below that, at most
 * a screenful is redrawn. So a frame costs the same however long the session is.
 */
export class Screen {
  readonly terminal = new ProcessTerminal();
  private unprinted: string[][] = [];
  private drawn: string[] = [];
  private cursor = { row: 0, column: 0 };
  private drawnColumns = 0;
  private frame?: NodeJS.Timeout;
  private isOpen = false;

  constructor(private readonly options: ScreenOptions) {}

  /** The library sets a key mode on a timer, which may fire after it has stopped. */
  private readonly resetKeys = (): void => this.terminal.write("\x1b[>4;0m");

  /** The last column stays empty: terminals disagree on where the cursor is after writing to it. */
  get width(): number {
    return Math.max(10, this.terminal.columns - 1);
  }

  open(): void {
    this.isOpen = true;
    process.on("exit", this.close);
    if (this.options.isFullScreen) this.terminal.write("\x1b[?1049h\x1b[H");
    const onKey = (key: string): void => {
      if (!isKeyRelease(key)) this.options.onKey(key);
    };
    this.terminal.start(onKey, () => this.draw());
    this.terminal.hideCursor();
    this.draw();
  }

  /** Leaves the terminal as it was found, but for what was printed. */
  readonly close = (): void => {
    if (!this.isOpen) return;
    this.draw([""]);
    this.isOpen = false;
    process.off("exit", this.close).off("exit", this.resetKeys).on("exit", this.resetKeys);
    this.terminal.showCursor();
    this.terminal.stop();
    if (this.options.isFullScreen) this.terminal.write("\x1b[?1049l");
  };

  /** Ctrl-Z, which is a plain key in raw mode. The signal stops the process before `kill` returns. */
  suspend(): void {
    this.close();
    process.kill(0, "SIGTSTP");
    this.open();
  }

  print(lines: string[]): void {
    this.unprinted.push(lines);
    this.redraw();
  }

  readonly redraw = (): void => {
    this.frame ??= setTimeout(() => this.draw(), FRAME_MS);
  };

  private draw(given?: string[]): void {
    clearTimeout(this.frame);
    this.frame = undefined;
    if (!this.isOpen) return;
    const { columns, rows } = this.terminal;
    const marked = (given ?? this.options.view(this.width, rows)).slice(-rows);
    const live = marked.map((line) => fit(line.replace(CURSOR_MARKER, "").trimEnd(), this.width));
    const printed = this.unprinted.splice(0).flat();
    const before =
      printed.length === 0 && columns === this.drawnColumns && !this.options.isFullScreen ? this.drawn : [];
    const rowOf = (line: string): string => `${ERASE_ROW}${line}${RESET}`;
    const changes = live.map((line, at) => (line === before[at] && at < live.length - 1 ? "" : rowOf(line)));

    const markedRow = marked.findIndex((line) => line.includes(CURSOR_MARKER));
    const row = markedRow < 0 ? live.length - 1 : markedRow;
    const column = visibleWidth(marked[markedRow]?.split(CURSOR_MARKER)[0] ?? "");
    const text = [
      this.options.isFullScreen ? "\x1b[H" : `\r${up(this.rowsAboveCursor(columns))}`,
      printed.map((line) => `${rowOf(line)}\r\n`).join(""),
      unwrapped(changes.join("\r\n")),
      ERASE_BELOW,
      // The real cursor is hidden, but an input method opens its window there.
      `${up(live.length - 1 - row)}\x1b[${column + 1}G`,
    ];
    this.terminal.write(inOneFrame(forTerminal(text.join(""))));
    this.drawn = live;
    this.drawnColumns = columns;
    this.cursor = { row, column };
  }

  /** A terminal that has become narrower has wrapped the rows that we drew. */
  private rowsAboveCursor(columns: number): number {
    const { row, column } = this.cursor;
    if (columns >= this.drawnColumns) return row;
    const heights = this.drawn.slice(0, row).map((line) => Math.max(1, Math.ceil(visibleWidth(line) / columns)));
    return heights.reduce((sum, height) => sum + height, Math.floor(column / columns));
  }
}

/** Calls `leave` when the terminal closes or the process is told to end, with the exit status that fits. */
export function onHangUp(leave: (status: number) => void): void {
  process.on("SIGHUP", () => leave(129)).on("SIGINT", () => leave(130));
  process.on("SIGTERM", () => leave(143));
  process.stdin.on("end", () => leave(129)).on("error", () => leave(129));
}
