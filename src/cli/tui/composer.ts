import { printable } from "../../core/text.ts";
import { PASTE_END, PASTE_START } from "./keyboard.ts";
import { fit } from "./layout.ts";
import { type AutocompleteProvider, createEditor, type Editor } from "./pi-tui.ts";
import type { Screen } from "./screen.ts";
import { cyan, dim } from "./style.ts";

/** The editor would turn a tab into spaces, which breaks a pasted Makefile. It holds this sign in its place. */
const TAB_SIGN = "␉";
const forEditor = (text: string): string => printable(text).replaceAll("\t", TAB_SIGN);

/** The editor lays all its text out for every frame. A paste is exempt: it holds only a marker for that. */
const MAX_RECALLED_CHARS = 20_000;

const THEME = {
  borderColor: dim,
  selectList: { selectedPrefix: cyan, selectedText: cyan, description: dim, scrollInfo: dim, noMatch: dim },
};

/** A box to write in, of one line or many. */
export class Composer {
  private readonly editor: Editor;

  constructor(screen: Screen, onSubmit: (text: string) => void, completion?: AutocompleteProvider) {
    this.editor = createEditor(screen.terminal, THEME, screen.redraw);
    this.editor.onSubmit = (text) => onSubmit(text.replaceAll(TAB_SIGN, "\t"));
    if (completion) this.editor.setAutocompleteProvider(completion);
  }

  get isEmpty(): boolean {
    return this.editor.getText() === "";
  }

  get isCompleting(): boolean {
    return this.editor.isShowingAutocomplete();
  }

  setText(text: string): void {
    this.editor.setText("");
    this.press(PASTE_START + printable(text) + PASTE_END);
  }

  /** Empties the box. The up arrow brings the text back. */
  discard(): void {
    this.remember(this.editor.getExpandedText());
    this.editor.setText("");
  }

  remember(text: string): void {
    if (text.length <= MAX_RECALLED_CHARS) this.editor.addToHistory(forEditor(text));
  }

  press(key: string): void {
    // The editor drops a paste's other control characters itself.
    const pasted = (): string => key.replaceAll("\t", TAB_SIGN).replace(/[\x7f-\x9f]/g, "");
    this.editor.handleInput(key.startsWith(PASTE_START) ? pasted() : key);
  }

  lines(width: number, placeholder: string, hasFocus = true): string[] {
    this.editor.focused = hasFocus;
    const [top = "", first = "", ...rest] = this.editor.render(width);
    const line = cyan("› ") + first.slice(2).trimEnd() + (this.isEmpty ? dim(placeholder) : "");
    const lines = [top, fit(line, width), ...rest];
    // The editor paints its cursor in inverse, with or without the focus.
    return hasFocus ? lines : lines.map((row) => row.replace("\x1b[7m", ""));
  }
}
