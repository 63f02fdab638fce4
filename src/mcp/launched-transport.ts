// The SDK's own stdio transport spawns the server itself, which would leave it running after a SIGKILL.
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { messageOf } from "../core/fault.ts";
import { oneLine } from "../core/text.ts";
import type { CommandResult } from "../launcher/command.ts";
import type { Launcher, RunningCommand } from "../launcher/launcher.ts";
import type { Program } from "./definition.ts";

const MAX_MESSAGE_MIB = 64;
const STDERR_BYTES = 1200;
const KEPT_OUT = "(it started outside the project, which is not trusted: see `runtime trust`)";
// biome-ignore lint/suspicious/noTemplateCurlyInString: this is how an entry names a variable
const NO_SHELL = 'No shell reads "command": put the arguments in "args", and write the home folder as ${HOME}.';

function describeExit({ exitCode, signal, stderr }: CommandResult): string {
  const how = exitCode === null ? `it was ended by ${signal}` : `it exited with status ${exitCode}`;
  return stderr.trim() ? `${how}, having written: ${oneLine(stderr, STDERR_BYTES + 100)}` : how;
}

/** MCP over the stdin and stdout of a process that the launcher owns. */
export class LaunchedTransport implements Transport {
  onclose?: Transport["onclose"];
  onmessage?: Transport["onmessage"];
  /** Why the server is gone, once it is. */
  ending?: string;
  private readonly buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_MIB * 2 ** 20 });
  private running?: RunningCommand;

  constructor(
    private readonly launcher: Launcher,
    private readonly program: Program,
  ) {}

  async start(): Promise<void> {
    const { isKeptOut, ...program } = this.program;
    const running = this.launcher.start(
      { ...program, owner: "mcp", timeoutMs: Number.POSITIVE_INFINITY, maxOutputBytes: STDERR_BYTES },
      { keepsStdinOpen: true, onStdout: (text) => this.receive(text) },
    );
    this.running = running;
    const describeFailure = (error: unknown): string =>
      /^~|\s/.test(program.argv[0] ?? "") ? `${messageOf(error)} ${NO_SHELL}` : messageOf(error);
    void running.result.then(describeExit, describeFailure).then((ending) => {
      this.ending ??= isKeptOut ? `${ending} ${KEPT_OUT}` : ending;
      this.onclose?.();
      // For what it left in the background.
      return running.end();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.running?.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    await this.running?.end();
  }

  private receive(text: string): void {
    try {
      this.buffer.append(Buffer.from(text));
    } catch {
      this.ending ??= `it sent a message of over ${MAX_MESSAGE_MIB} MiB`;
      void this.close();
    }
    for (;;) {
      try {
        const message = this.buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // A line of JSON that is no message, such as a log entry. It has left the buffer.
      }
    }
  }
}
