import pLimit from "p-limit";
import type { Mode } from "../../settings/schema.ts";
import type { Composer } from "./composer.ts";
import { matchesKey } from "./pi-tui.ts";
import type { SessionView } from "./session-view.ts";

export interface KeyActions {
  view: SessionView;
  draft: Composer;
  attempt(work: () => Promise<unknown>): void;
  /** Shown in place of the status line until the next key. */
  hint(text: string): void;
  leave(): void;
}

/** The modes that remove the questions about commands are never one stray key away. */
const NEXT_MODE: Partial<Record<Mode, Mode>> = { ask: "edits", edits: "plan" };

/** The keys that act on the session, while no menu takes them. All others go to the draft. */
export function sessionKeys({ view, draft, attempt, hint, leave }: KeyActions): (key: string) => void {
  let isLeaving = false;
  const inTurn = pLimit(1);
  const interrupt = (): void => attempt(() => view.session.interrupt());
  return (key) => {
    const { isRunning } = view.conversation.work.main;
    const wasLeaving = isLeaving;
    isLeaving = false;
    if (matchesKey(key, "ctrl+c")) {
      if (isRunning) interrupt();
      else if (!draft.isEmpty) draft.discard();
      else if (wasLeaving) leave();
      else {
        isLeaving = true;
        hint("Press ctrl+c again to leave.");
      }
    } else if (matchesKey(key, "escape") && isRunning && !draft.isCompleting) interrupt();
    else if (matchesKey(key, "ctrl+d") && draft.isEmpty) leave();
    else if (matchesKey(key, "shift+tab")) {
      // In turn, so that each press starts from the mode that the last one chose.
      attempt(() =>
        inTurn(async () => {
          view.info = await view.session.configure({ mode: NEXT_MODE[view.info.mode] ?? "ask" });
        }),
      );
    } else draft.press(key);
  };
}
