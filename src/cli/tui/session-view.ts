import { type HoldableConnection, readMissed } from "../../client/catch-up.ts";
import { Questions } from "../../client/questions.ts";
import type { SessionClient } from "../../client/session-client.ts";
import { stateFolder } from "../../core/home.ts";
import { isWithin } from "../../core/ids.ts";
import type { SessionInfo } from "../../daemon/session-handlers.ts";
import type { HostEvent } from "../../orchestrator/events.ts";
import { Conversation } from "./conversation.ts";
import { yellow } from "./style.ts";
import { type Block, noteBlock } from "./views/blocks.ts";
import { welcomeBlock } from "./views/welcome.ts";

/** How much of an earlier conversation is printed on joining it. */
const MAX_REPLAYED_BLOCKS = 400;

interface Listener {
  print(block: Block): void;
  /** Each earlier prompt, oldest first. */
  onPrompt(text: string): void;
  onChange(): void;
}

/** What the client knows of its session: the journal up to the moment of joining, then live events, each once. */
export class SessionView {
  info!: SessionInfo;
  conversation!: Conversation;
  questions!: Questions;
  session!: SessionClient;

  constructor(
    private readonly connection: HoldableConnection,
    private readonly listener: Listener,
  ) {
    connection.events.on("event", (event) => this.take(event));
  }

  /** Shows the session that `open` leads to. If it fails, the present one goes on. */
  async turnTo(open: () => Promise<SessionClient>): Promise<void> {
    const release = this.connection.hold();
    try {
      this.session = await open();
      await this.catchUp();
    } finally {
      release();
    }
    this.listener.onChange();
  }

  /** Settings are read again for each turn, and MCP servers add their tools late. */
  async refresh(): Promise<SessionInfo> {
    this.info = await this.connection.call("session.configure", { id: this.session.id });
    this.listener.onChange();
    return this.info;
  }

  private take(event: HostEvent): void {
    if (!this.conversation || !isWithin(event.agent, this.session.id)) return;
    this.conversation.take(event);
    this.questions.take(event);
    // A lost host is reported where the connection is watched.
    if (event.type === "result") this.refresh().catch(() => {});
    this.listener.onChange();
  }

  private async catchUp(): Promise<void> {
    const { opened, id, context } = this.session;
    const { print, onPrompt } = this.listener;
    const missed: Block[] = [];
    let skipped = 0;
    let show = (block: Block): void => {
      if (missed.push(block) > MAX_REPLAYED_BLOCKS && missed.shift()) skipped++;
    };
    const conversation = new Conversation(id, opened.project, (block) => show(block));
    await readMissed(stateFolder(context.env), opened, (record) => {
      if (record.agent === id && record.type === "turn.started") onPrompt(record.text);
      conversation.take(record);
    });
    show = print;
    conversation.caughtUp(opened.isBusy);
    conversation.work.usage = opened.usage;
    Object.assign(this, { conversation, info: opened, questions: new Questions(opened.questions) });

    print(welcomeBlock(opened, context.env.HOME));
    if (skipped > 0) print(noteBlock(`The start of this session is left out. \`runtime log ${id}\` prints all of it.`));
    for (const block of missed) print(block);
    for (const notice of opened.notices) print(noteBlock(notice, yellow, "!"));
  }
}
