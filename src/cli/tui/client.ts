// The interactive client: it wires the screen, the keys and the session together.
import { type HoldableConnection, holdable } from "../../client/catch-up.ts";
import { SessionClient } from "../../client/session-client.ts";
import { describeFault, faultData } from "../../core/fault.ts";
import { deferred } from "../../core/waiting.ts";
import type { Params } from "../../daemon/commands.ts";
import type { Connection } from "../../daemon/connection.ts";
import { hostLost } from "../host-lost.ts";
import { completion } from "./completion.ts";
import { Composer } from "./composer.ts";
import { earlierPrompts } from "./earlier-prompts.ts";
import { keyboard } from "./keyboard.ts";
import { sessionKeys } from "./keys.ts";
import { matchesKey } from "./pi-tui.ts";
import { type Option, Picker } from "./picker.ts";
import { QuestionBox } from "./question-box.ts";
import { onHangUp, Screen } from "./screen.ts";
import { Scrollback } from "./scrollback.ts";
import { SessionView } from "./session-view.ts";
import { commandsOf, runCommand } from "./slash-commands.ts";
import { dim } from "./style.ts";
import { errorBlock, noteBlock } from "./views/blocks.ts";
import { statusLine } from "./views/status-line.ts";
import { SPIN_MS, workRows } from "./views/work-rows.ts";

class Client {
  readonly screen: Screen = new Screen({
    view: (...size) => this.lines(...size),
    onKey: keyboard((key) => this.press(key)),
  });
  readonly view: SessionView;
  readonly draft: Composer;
  readonly left = deferred<number>();
  private readonly scrollback = new Scrollback(this.screen);
  readonly print = this.scrollback.add;
  private readonly questionBox: QuestionBox;
  private readonly pressForSession: (key: string) => void;
  private picker?: Picker;
  private hintText = "";

  constructor(connection: HoldableConnection) {
    const onChange = (): void => {
      this.questionBox.update();
      this.screen.redraw();
    };
    this.view = new SessionView(connection, {
      print: this.print,
      onPrompt: (text) => this.draft.remember(text),
      onChange,
    });
    const completer = completion(() => ({
      project: this.view.session.opened.project,
      commands: commandsOf(this.view),
    }));
    this.draft = new Composer(this.screen, (text) => this.submit(text), completer);
    this.questionBox = new QuestionBox(this.view, this);
    this.pressForSession = sessionKeys(this);
  }

  readonly attempt = (work: () => Promise<unknown>): void => {
    work()
      .catch((error) => this.print(errorBlock(describeFault(faultData(error)))))
      .finally(this.screen.redraw);
  };

  readonly pick = (title: string, options: Option[], selected?: number): Promise<number | undefined> =>
    new Promise<number | undefined>((done) => {
      this.picker = new Picker(title, options, done, selected);
      this.screen.redraw();
    }).finally(() => {
      this.picker = undefined;
    });

  readonly hint = (text: string): void => {
    this.hintText = text;
  };

  readonly leave = (): void => this.left.resolve(0);

  private submit(text: string): void {
    if (!text) return;
    const { session, conversation } = this.view;
    this.draft.remember(text);
    const send = (): Promise<unknown> => {
      if (conversation.work.main.isRunning) return session.steer(text);
      conversation.work.expectTurn();
      return session.prompt(text);
    };
    this.attempt(() => runCommand(text, this) || send());
  }

  private press(key: string): void {
    this.hintText = "";
    if (matchesKey(key, "ctrl+z")) this.screen.suspend();
    else if (matchesKey(key, "ctrl+o")) this.scrollback.expand() || this.hint("Nothing more is shortened.");
    else if (this.picker) {
      this.picker.press(key);
      this.questionBox.menu?.awaitQuiet();
    } else if (!this.questionBox.menu?.press(key)) this.pressForSession(key);
    this.screen.redraw();
  }

  private lines(width: number, height: number): string[] {
    const { conversation, info } = this.view;
    const { work, root, reply } = conversation;
    const { menu } = this.questionBox;
    const placeholder = work.main.isRunning ? "Type to steer the turn" : "Say what to do; / for commands, @ for files";
    return [
      ...reply.liveLines(width),
      ...workRows(work, root, width, height, menu !== undefined),
      "",
      ...(this.picker?.lines(width) ??
        menu?.lines(width, this.questionBox.askers) ??
        this.draft.lines(width, placeholder)),
      this.hintText ? dim(`  ${this.hintText}`) : statusLine(info, work, width),
    ];
  }
}

/** Resolves once the user has left. With `joins`, prompts keep the settings that the session has. */
export async function runClient(
  host: Connection,
  params: Params<"session.open">,
  { joins, finishesTurn }: { joins: boolean; finishesTurn: boolean },
): Promise<void> {
  const connection = holdable(host);
  const client = new Client(connection);
  const { view, screen } = client;
  if (params.id === undefined) for (const text of await earlierPrompts(params.context)) client.draft.remember(text);
  await view.turnTo(async () => {
    const session = await SessionClient.open(connection, params, joins);
    connection.events.once("lost", () => client.left.reject(hostLost(session.id)));
    return session;
  });
  onHangUp(client.left.resolve);
  screen.open();
  if (finishesTurn && view.info.isUnfinished) client.attempt(() => view.session.resume());
  const spinning = setInterval(() => view.conversation.work.main.isRunning && screen.redraw(), SPIN_MS);
  try {
    process.exitCode = await client.left.promise;
    client.print({ lines: noteBlock(farewell(view)).lines });
  } finally {
    clearInterval(spinning);
    screen.close();
  }
}

function farewell({ session: { id }, conversation: { work } }: SessionView): string {
  if (work.main.isRunning) {
    return `The turn goes on, but with nobody here, new calls that need approval are denied.\nCome back with: runtime attach ${id}`;
  }
  return work.hasStarted ? `Go on with: runtime start --resume ${id}` : "Nothing was started.";
}
