import type { Answer } from "../../journal/records.ts";
import { Composer } from "./composer.ts";
import type { Form } from "./forms.ts";
import { characterOf } from "./keyboard.ts";
import { hang, shown } from "./layout.ts";
import { matchesKey } from "./pi-tui.ts";
import type { Screen } from "./screen.ts";
import { bold, cyan, dim, plain, yellow } from "./style.ts";

/** A menu takes keys only once it has been on the screen, and the draft untouched, for this long. */
const QUIET_MS = 600;

/**
 * The choices for one question. Nothing is selected at first, and a selection needs Enter, so no single key answers.
 * Whatever turns out to be typing goes to the draft, the letter that looked like a choice included.
 */
export class Menu {
  private selected?: number;
  private readonly marked = new Set<number>();
  /** What was typed to make the selection. */
  private held?: string;
  private writing?: Composer;
  /** Enter came with nothing selected. */
  private lacksChoice = false;
  private isListening = false;
  private timer?: NodeJS.Timeout;

  constructor(
    private form: Form,
    private readonly screen: Screen,
    private readonly draft: Composer,
    private readonly onAnswer: (answer: Answer) => void,
  ) {
    this.awaitQuiet();
  }

  /** False for a key that is not the menu's, such as Esc or a character of the draft. */
  press(key: string): boolean {
    const step = Number(matchesKey(key, "down")) - Number(matchesKey(key, "up"));
    if (matchesKey(key, "ctrl+c")) return false;
    if (this.writing) {
      if (matchesKey(key, "escape")) this.writing = undefined;
      else this.writing.press(key);
      return true;
    }
    // An early arrow would otherwise recall an old prompt.
    if (this.isListening ? this.navigate(key, step) : step !== 0 && this.draft.isEmpty) return true;
    if (this.held) this.draft.press(this.held);
    this.held = this.selected = undefined;
    this.awaitQuiet();
    return false;
  }

  /** `who` names those who ask, where that is not the session's own agent. */
  lines(width: number, who: string): string[] {
    const { title, choices, isMultiple } = this.form;
    const heading = hang("  ", bold(shown(title)) + dim(who), width);
    const border = yellow("─".repeat(width));
    if (this.writing) {
      const hint = choices[this.selected ?? 0]?.textHint ?? "";
      return [border, ...heading, ...this.writing.lines(width, hint), dim("  enter sends · esc goes back")];
    }
    const rows = choices.flatMap(({ label, textHint }, at) => {
      const box = isMultiple && !textHint ? (this.marked.has(at) ? "[x] " : "[ ] ") : "";
      const paint = at === this.selected ? cyan : this.isListening ? plain : dim;
      return hang(`${at === this.selected ? "→" : " "} ${at + 1}. ${box}`, shown(label), width).map(paint);
    });
    const letters = choices.flatMap(({ letter }) => letter ?? []).join("/");
    const lead = this.lacksChoice && this.selected === undefined ? yellow("Choose first: ") : "";
    const keys = `${lead}↑↓ or ${letters || "a number"} to choose${isMultiple ? ", space to mark" : ""}, then enter · esc interrupts`;
    const hint = this.isListening ? keys : this.draft.isEmpty ? "" : "Pause your typing to answer. The draft is kept.";
    const draft = this.draft.isEmpty ? [border] : this.draft.lines(width, "", !this.isListening);
    return [border, ...heading, ...rows, dim(`  ${hint}`), ...draft];
  }

  private navigate(key: string, step: number): boolean {
    const { choices, isMultiple } = this.form;
    const typed = characterOf(key)?.toLowerCase();
    const named = choices.findIndex(({ letter }, at) => typed && (typed === letter || typed === String(at + 1)));
    if (step !== 0) this.selected = ((this.selected ?? Math.min(-step, 0)) + step + choices.length) % choices.length;
    else if (named >= 0 && (!this.held || /\d/.test(this.held))) this.selected = named;
    else if (isMultiple && typed === " " && this.selected !== undefined) {
      if (!choices[this.selected]?.textHint && !this.marked.delete(this.selected)) this.marked.add(this.selected);
    } else if (matchesKey(key, "enter")) this.confirm();
    else return false;
    this.held = named >= 0 ? (this.held ?? "") + characterOf(key) : undefined;
    return true;
  }

  /** A question with nothing to choose from goes straight to its box, unless that would catch the draft's next words. */
  private openLoneBox(): void {
    if (this.writing || this.form.choices.length > 1 || !this.draft.isEmpty) return;
    this.selected = 0;
    this.confirm();
  }

  private confirm(): void {
    const choice = this.form.choices[this.selected ?? -1];
    this.lacksChoice = !choice;
    if (!choice) return;
    const finish = (text: string): void => {
      const next = choice.choose(text);
      this.selected = this.writing = undefined;
      this.marked.clear();
      if ("decision" in next) this.onAnswer(next);
      else {
        this.form = next;
        this.openLoneBox();
      }
    };
    if (choice.textHint) this.writing = new Composer(this.screen, finish);
    else finish([...this.marked].map((at) => at + 1).join(" "));
  }

  /** Call also when a key went elsewhere. */
  awaitQuiet(): void {
    this.isListening = false;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.isListening = true;
      this.openLoneBox();
      this.screen.redraw();
    }, QUIET_MS);
  }
}
