import {
  Client,
  ProtocolError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { version } from "../core/installation.ts";
import { abortable } from "../core/waiting.ts";
import type { Launcher } from "../launcher/launcher.ts";
import type { Definition, Remote } from "./definition.ts";
import { LaunchedTransport } from "./launched-transport.ts";
import { fetchWithLogin } from "./logins.ts";

const GOODBYE_MS = 500;

function remoteTransport(remote: Remote): Transport {
  const { url, headers, isSse } = remote;
  const options = { requestInit: { headers }, fetch: fetchWithLogin(remote) };
  return new (isSse ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url), options);
}

/** In the range that JSON-RPC leaves to implementations. */
export const STREAM_LOST = -32_099;

/** Mends two habits of the SDK, on a transport that it has connected. */
function harden(transport: Transport): void {
  const { onmessage: deliver } = transport;
  const send = transport.send.bind(transport);
  // It refuses a whole list of tools for one bad schema, so the list goes past it under another name.
  transport.onmessage = (message, extra) => {
    if ("result" in message && Array.isArray(message.result.tools)) {
      Object.assign(message.result, { uncheckedTools: message.result.tools, tools: [] });
    }
    deliver?.(message, extra);
  };
  // It lets a request wait out its time limit when the HTTP stream that would bring the answer is gone.
  transport.send = (message, options) => {
    if (!("method" in message && "id" in message)) return send(message, options);
    const error = { code: STREAM_LOST, message: "the connection was lost" };
    // For a request that has had its answer, the SDK ignores this one.
    const onRequestStreamEnd = (): void =>
      void setImmediate(() => deliver?.({ jsonrpc: "2.0", id: message.id, error }));
    return send(message, { onRequestStreamEnd, ...options });
  };
}

/** One life of a server: a process from its start to its end, or a session over HTTP. */
export class Connection {
  /** Rejects, leaving no process, when the server cannot be reached or `signal` aborts. */
  static async open(
    { target, startSeconds }: Definition,
    launcher: Launcher,
    signal: AbortSignal,
  ): Promise<Connection> {
    async function attempt(transport: Transport, mode: "auto" | "legacy"): Promise<Connection> {
      signal.throwIfAborted();
      const connection = new Connection(transport, mode);
      try {
        await abortable(connection.client.connect(transport, { signal, timeout: startSeconds * 1000 }), signal);
        harden(transport);
        return connection;
      } catch (error) {
        const { ending } = connection;
        await connection.close();
        throw ending ? new Error(ending) : error;
      }
    }
    if ("url" in target) return attempt(remoteTransport(target), target.isSse ? "legacy" : "auto");
    // Some programs exit or fall silent when asked for their protocol first, so only one that refuses the old is asked.
    return attempt(new LaunchedTransport(launcher, target), "legacy").catch((error) => {
      if (error instanceof ProtocolError) return attempt(new LaunchedTransport(launcher, target), "auto");
      throw error;
    });
  }

  readonly client: Client;
  isClosed = false;

  private constructor(
    private readonly transport: Transport,
    mode: "auto" | "legacy",
  ) {
    this.client = new Client({ name: "runtime", version: version() }, { versionNegotiation: { mode } });
    this.client.onclose = () => {
      this.isClosed = true;
    };
  }

  /** How its process ended, if it has. */
  get ending(): string | undefined {
    return this.transport instanceof LaunchedTransport ? this.transport.ending : undefined;
  }

  async close(): Promise<void> {
    const { transport } = this;
    this.isClosed = true;
    if (transport instanceof StreamableHTTPClientTransport) {
      await abortable(transport.terminateSession(), AbortSignal.timeout(GOODBYE_MS)).catch(() => {});
    }
    await transport.close();
  }
}
