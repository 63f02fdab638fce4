import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { decodeKittyPrintable } from "./pi-tui.ts";

export const PASTE_START = "\x1b[200~";
export const PASTE_END = "\x1b[201~";
/** Nobody types on this soon after Enter. */
const BURST_MS = 15;

/** The character that a key types, if it types one. */
export const characterOf = (key: string): string | undefined =>
  decodeKittyPrintable(key) ?? (/^\P{Cc}+$/u.test(key) ? key : undefined);

/** Passes keys on in order. Where a terminal does not mark pastes, lines that arrive in one burst become a paste. */
export function keyboard(onKey: (key: string) => void): (key: string) => void {
  const waiting: string[] = [];
  let isDraining = false;

  async function drain(): Promise<void> {
    await nextTurn();
    while (waiting.length > 0) {
      for (let seen = 0; waiting.length > seen && waiting.some(isLineEnd); ) {
        seen = waiting.length;
        await sleep(BURST_MS);
        // After a stall, timers fire before the input that came meanwhile is read.
        await nextTurn();
      }
      for (const key of interpreted(waiting.splice(0))) {
        onKey(key);
        // The editor finds completions asynchronously, and Enter must not meet those of an earlier key.
        await nextTurn();
      }
    }
    isDraining = false;
  }

  return (key) => {
    waiting.push(key);
    if (!isDraining) void drain();
    isDraining = true;
  };
}

const isLineEnd = (key: string): boolean => key === "\r" || key === "\n";

function interpreted(keys: string[]): string[] {
  const text = keys.join("");
  const isPaste = /[\r\n][^\r\n]/.test(text) && !/[^\P{Cc}\r\n\t]/u.test(text);
  if (isPaste) return [PASTE_START + text + PASTE_END];
  // A line that was typed before the client opened ends in a line feed, which on its own is Ctrl-J.
  return keys.length > 2 && keys.at(-1) === "\n" ? keys.with(-1, "\r") : keys;
}
