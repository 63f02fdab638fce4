import { type AgentApp, type AgentContext, agent, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";
import { holdable } from "../client/catch-up.ts";
import { connectOrHost } from "../client/connect.ts";
import { SessionClient } from "../client/session-client.ts";
import { ownSession } from "../client/stored.ts";
import { describeFault, Fault, faultData } from "../core/fault.ts";
import { stateFolder } from "../core/home.ts";
import { version } from "../core/installation.ts";
import type { Connection } from "../daemon/connection.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { contextIn, type Workspace } from "./editor-context.ts";
import { EditorSession } from "./editor-session.ts";
import { MODE_OPTION, type Modes, modesWith } from "./modes.ts";
import { promptText } from "./prompt-text.ts";
import { listSessions } from "./session-list.ts";

const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

/** Left to itself, the SDK would tell the user only "Internal error". */
const reporting =
  <Context, Response>(handler: (context: Context) => Promise<Response>) =>
  (context: Context): Promise<Response> =>
    handler(context).catch((error) => {
      if (error instanceof RequestError) throw error;
      const fault = faultData(error);
      const code = fault.code === "bad_usage" ? INVALID_PARAMS : INTERNAL_ERROR;
      const remedy = fault.code === "daemon_unavailable" ? "Open this thread again to go on." : fault.remedy;
      throw new RequestError(code, describeFault({ ...fault, remedy }), { code: fault.code });
    });

/** The agent side of the Agent Client Protocol. To a host it is a client like any other. */
export class EditorAgent {
  private readonly sessions = new Map<string, EditorSession>();
  private connection?: Promise<Connection>;
  private showsNotices = false;

  constructor(private readonly launch: ClientContext) {}

  app(): AgentApp {
    return agent({ name: "runtime" })
      .onRequest("initialize", ({ params }) => {
        this.showsNotices = Boolean(params.clientCapabilities?.session?.notices);
        return {
          protocolVersion: PROTOCOL_VERSION,
          agentInfo: { name: "runtime", version: version() },
          authMethods: [],
          agentCapabilities: {
            loadSession: true,
            promptCapabilities: { embeddedContext: true },
            mcpCapabilities: { http: true, sse: true },
            sessionCapabilities: { list: {}, resume: {}, close: {}, additionalDirectories: {} },
          },
        };
      })
      .onRequest(
        "session/new",
        reporting(({ params, client }) => this.open(params, client)),
      )
      .onRequest(
        "session/load",
        reporting(({ params, client }) => this.reopen(params, client, true)),
      )
      .onRequest(
        "session/resume",
        reporting(({ params, client }) => this.reopen(params, client, false)),
      )
      .onRequest(
        "session/list",
        reporting(async ({ params: { cwd, cursor } }) => {
          const project = cwd ? contextIn({ cwd }, this.launch).project : undefined;
          return listSessions(stateFolder(this.launch.env), project, cursor ?? "0");
        }),
      )
      .onRequest(
        "session/prompt",
        reporting(async ({ params, signal }) => ({
          stopReason: await this.session(params).prompt(promptText(params.prompt), signal),
        })),
      )
      .onRequest(
        "session/set_mode",
        reporting(async ({ params }) => void (await this.session(params).setMode(params.modeId))),
      )
      .onRequest(
        "session/set_config_option",
        reporting(async ({ params }) => {
          if (params.configId !== MODE_OPTION) {
            throw new Fault("bad_usage", `There is no option "${params.configId}".`, {
              remedy: `Use "${MODE_OPTION}".`,
            });
          }
          return { configOptions: (await this.session(params).setMode(params.value)).configOptions };
        }),
      )
      .onRequest("session/close", async ({ params }) => {
        await this.session(params).cancel();
        await this.leave(params.sessionId);
      })
      .onNotification("session/cancel", ({ params }) => this.sessions.get(params.sessionId)?.cancel());
  }

  /** Interrupts the editor's turns, resumably: nobody is left to watch them. */
  async close(): Promise<void> {
    await Promise.all([...this.sessions.keys()].map((id) => this.leave(id)));
    await (await this.connection?.catch(() => {}))?.close();
  }

  private session({ sessionId }: { sessionId: string }): EditorSession {
    const session = this.sessions.get(sessionId);
    if (!session) throw RequestError.sessionNotFound(sessionId);
    return session;
  }

  private async leave(id: string): Promise<void> {
    await this.sessions.get(id)?.leave();
    this.sessions.delete(id);
  }

  private async reopen(
    params: Workspace & { sessionId: string },
    editor: AgentContext,
    showsHistory: boolean,
  ): Promise<Modes> {
    const { sessionId: _, ...modes } = await this.open(params, editor, params.sessionId, showsHistory);
    return modes;
  }

  private async open(
    workspace: Workspace,
    editor: AgentContext,
    id?: string,
    showsHistory = false,
  ): Promise<Modes & { sessionId: string }> {
    const context = contextIn(workspace, this.launch);
    if (id !== undefined) await this.leave(await ownSession(id, context));
    const connection = holdable(await this.connect(context));
    const release = connection.hold();
    const client = await SessionClient.open(connection, { context, id, canAnswer: true }).catch(async (error) => {
      await connection.close();
      throw error;
    });
    const session = new EditorSession(client, editor, this.showsNotices);
    this.sessions.set(client.id, session);
    try {
      await session.readHistory(showsHistory);
      // A session that the daemon already held has another client's mode, and our prompts will not.
      const { mode } = id === undefined || client.opened.isBusy ? client.opened : await client.configure({});
      // After the response: an editor drops the updates of a session that it does not know yet.
      setImmediate(() => {
        session.greet();
        release();
      });
      return { sessionId: client.id, ...modesWith(mode) };
    } catch (error) {
      await this.leave(client.id);
      throw error;
    }
  }

  /** One host for all sessions. After a failure or the loss of a daemon, the next session looks for one again. */
  private connect(context: ClientContext): Promise<Connection> {
    const forget = (): void => {
      this.connection = undefined;
    };
    if (this.connection) return this.connection;
    this.connection = connectOrHost(context);
    this.connection.then(({ events }) => events.once("lost", forget), forget);
    return this.connection;
  }
}
