import { type Client, ProtocolError, type RequestOptions } from "@modelcontextprotocol/client";
import * as z from "zod";
import { abortable } from "../core/waiting.ts";
import type { Launcher } from "../launcher/launcher.ts";
import { refusal } from "../tools/refusal.ts";
import { Connection, STREAM_LOST } from "./connection.ts";
import type { Definition } from "./definition.ts";
import { causeOf, hasStatus, isTimeout, wordsOf } from "./failures.ts";

/** After a start fails, calls fail at once for this long, rather than each wait for another. */
const RESTART_PAUSE_MS = 10_000;
const PING_MS = 5000;
const MAX_PAGES = 100;

const ToolPage = z.object({ uncheckedTools: z.array(z.unknown()), nextCursor: z.string().nullish() });

export interface Started {
  connection: Connection;
  /** As the server listed them, not yet checked. */
  tools: unknown[];
}

async function listTools(client: Client, options: RequestOptions): Promise<unknown[]> {
  const pages: unknown[][] = [];
  let cursor: string | null | undefined;
  while (client.getServerCapabilities()?.tools && (pages.length === 0 || cursor)) {
    if (pages.length === MAX_PAGES) throw new Error(`its list of tools runs past ${MAX_PAGES} pages`);
    const page = await client.request({ method: "tools/list", params: cursor ? { cursor } : {} }, ToolPage, options);
    pages.push(page.uncheckedTools);
    cursor = page.nextCursor;
  }
  return pages.flat();
}

/** A server that many agents share. One that has died is started again by the next call. */
export class Server {
  holders = 0;
  private readonly stopping = new AbortController();
  private starting?: Promise<Started>;
  private isSpent = (): boolean => true;

  constructor(
    readonly definition: Definition,
    private readonly launcher: Launcher,
  ) {}

  /** Rejects with the cause, in words, within `startSeconds`. */
  started(): Promise<Started> {
    if (this.starting && !this.isSpent()) return this.starting;
    this.isSpent = () => false;
    this.starting = this.start();
    return this.starting;
  }

  /** Sends one request, and never repeats it. Every failure but an abort is a Fault for the model. */
  async request<T>(send: (client: Client, options: RequestOptions) => Promise<T>, signal: AbortSignal): Promise<T> {
    const { name, callSeconds } = this.definition;
    const { connection } = await abortable(this.started(), signal).catch((error) => {
      throw refusal(`The MCP server ${name} is down, so the call was not made: ${wordsOf(error)}`, "");
    });
    try {
      return await send(connection.client, {
        signal,
        timeout: callSeconds * 1000,
        resetTimeoutOnProgress: true,
        // A server reports progress only when it is asked to.
        onprogress() {},
      });
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ProtocolError && error.code !== STREAM_LOST) {
        throw refusal(`The MCP server ${name} answered: ${wordsOf(error)}`, "");
      }
      if (hasStatus(error, 401, 403)) {
        throw refusal(`The MCP server ${name} did not run the call: ${causeOf(error, this.definition)}.`, "");
      }
      throw refusal(
        `The call to the MCP server ${name} failed (${this.explain(error, connection)}).`,
        "It may have taken effect, and was not sent again. Check before you repeat it.",
      );
    }
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.starting?.then(({ connection }) => connection.close()).catch(() => {});
  }

  private async start(): Promise<Started> {
    const { startSeconds } = this.definition;
    const deadline = AbortSignal.timeout(Math.ceil(startSeconds * 1000));
    const signal = AbortSignal.any([deadline, this.stopping.signal]);
    let connection: Connection | undefined;
    try {
      const opened = await Connection.open(this.definition, this.launcher, signal);
      connection = opened;
      const tools = await listTools(opened.client, { signal, timeout: startSeconds * 1000 });
      this.isSpent = () => opened.isClosed;
      return { connection, tools };
    } catch (error) {
      const isLate = deadline.aborted || isTimeout(error);
      const cause = isLate
        ? `no answer in ${startSeconds} s (startSeconds)`
        : (connection?.ending ?? causeOf(error, this.definition));
      await connection?.close();
      const retryAt = Date.now() + RESTART_PAUSE_MS;
      this.isSpent = () => Date.now() >= retryAt;
      throw new Error(cause);
    }
  }

  /** Also lets go of a connection that will serve no later call either. */
  private explain(error: unknown, connection: Connection): string {
    if (isTimeout(error)) {
      connection.client
        .ping({ timeout: PING_MS })
        .catch((silence) => (isTimeout(silence) ? connection.close() : undefined));
      return `no answer or progress in ${this.definition.callSeconds} s`;
    }
    // A server that has restarted knows the session no more. The specification says 404, and many answer 400.
    if (hasStatus(error, 400, 404)) void connection.close();
    return connection.ending ?? wordsOf(error);
  }
}
