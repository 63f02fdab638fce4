import type { Answer } from "../../journal/records.ts";
import type { Composer } from "./composer.ts";
import { formFor, previewBlock } from "./forms.ts";
import { shownLine } from "./layout.ts";
import { Menu } from "./menu.ts";
import type { Screen } from "./screen.ts";
import type { SessionView } from "./session-view.ts";
import { type Block, noteBlock } from "./views/blocks.ts";

interface Surroundings {
  screen: Screen;
  draft: Composer;
  print(block: Block): void;
  attempt(work: () => Promise<unknown>): void;
}

/** Puts the session's current question on the screen: its preview in scroll-back, and a menu below. */
export class QuestionBox {
  private open?: { group: string; menu: Menu };

  constructor(
    private readonly view: SessionView,
    private readonly around: Surroundings,
  ) {}

  get menu(): Menu | undefined {
    return this.open?.menu;
  }

  /** Who asks the current question, and how many others wait. */
  get askers(): string {
    const { current, groupCount } = this.view.questions;
    const label = shownLine(this.view.conversation.work.agents.get(current[0]?.agent ?? "")?.label ?? "", 30);
    const parts = [
      current.length > 1 ? `${current.length} agents ask` : label,
      groupCount > 1 && `${groupCount - 1} more waiting`,
    ];
    return parts.map((part) => (part ? ` · ${part}` : "")).join("");
  }

  /** Call after every event. */
  update(): void {
    const { screen, draft, print } = this.around;
    const { work } = this.view.conversation;
    const askers = this.view.questions.current;
    const [question] = askers;
    for (const { agent, callId } of askers) {
      const call = work.agents.get(agent)?.calls.get(callId);
      if (call) call.wasPreviewed = true;
    }
    if (question?.group === this.open?.group) return;
    this.open = undefined;
    if (!question) return;
    const preview = previewBlock(question);
    if (preview) print(preview);
    screen.terminal.write("\x07");
    const menu = new Menu(formFor(question), screen, draft, (answer) => this.send(question, answer));
    this.open = { group: question.group, menu };
  }

  private send({ group, rules }: { group: string; rules: string[] }, answer: Answer): void {
    this.around.attempt(async () => {
      const wasWaiting = await this.view.session.answer(group, answer);
      if (!wasWaiting || answer.decision !== "always") return;
      this.around.print(noteBlock(`Allowed from now on in this project: ${rules.join(", ")}`));
    });
  }
}
