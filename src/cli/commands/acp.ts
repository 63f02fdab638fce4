import { Readable } from "node:stream";
import { ndJsonStream } from "@agentclientprotocol/sdk";
import { EditorAgent } from "../../acp/editor-agent.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

export async function acp(flags: SharedFlags): Promise<void> {
  const agent = new EditorAgent(clientContext(flags));
  // Stdout is the protocol's alone, and a custom tool may well call console.log.
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  const output = new WritableStream<Uint8Array>({
    write: (chunk) => new Promise((done) => write(chunk, () => done())),
  });
  const connection = agent.app().connect(ndJsonStream(output, Readable.toWeb(process.stdin)));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => connection.close());
  await connection.closed;
  await agent.close();
}
