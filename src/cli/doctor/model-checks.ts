import type { Endpoint, Protocol } from "../../core/endpoint.ts";
import { Fault } from "../../core/fault.ts";
import type { AssistantMessage, Message } from "../../core/messages.ts";
import { hashOf, oneLine, plural } from "../../core/text.ts";
import type { Attempt, ToolSpec } from "../../model/client.ts";
import { createModelClient } from "../../model/create-client.ts";
import { normaliseBaseUrl } from "../../settings/address.ts";

const SYSTEM = "This is a connection test. Do exactly what you are asked, in as few words as you can.";
const GREETING: Message = { role: "user", text: "Say hello." };
const LOOKUP: ToolSpec = {
  name: "lookup",
  description: "Returns the word that is stored under a name.",
  parameters: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
};
const PROTOCOLS: Protocol[] = ["openai", "anthropic", "openai-responses"];
const GUESS_IDLE_MS = 20_000;

export interface Greeting {
  text: string;
  pieces: number;
}

async function send(
  endpoint: Endpoint,
  messages: Message[],
  tools: ToolSpec[],
  onDelta?: () => void,
): Promise<Attempt> {
  const prompt = { system: SYSTEM, tools, hash: hashOf(JSON.stringify([SYSTEM, tools])) };
  const client = await createModelClient(endpoint);
  return client.complete(
    { prompt, messages, epoch: 0, acceptsImages: false },
    { signal: new AbortController().signal, onDelta },
  );
}

/** The first request. When it is rejected, the remedy names a spelling of the address that works, if one does. */
export async function greet(endpoint: Endpoint): Promise<Greeting> {
  let pieces = 0;
  const attempt = await send(endpoint, [GREETING], [], () => pieces++);
  if (attempt.ok) return { text: attempt.message.text, pieces };
  for (const other of attempt.fault.code === "model_rejected" ? otherSpellings(endpoint) : []) {
    if (!(await send(other, [GREETING], [])).ok) continue;
    const protocol =
      other.protocol === endpoint.protocol ? "" : `, and protocol (RUNTIME_PROTOCOL) to ${other.protocol}`;
    throw Fault.from({
      ...attempt.fault,
      remedy: `This works: set baseUrl (RUNTIME_BASE_URL) to ${other.baseUrl}${protocol}.`,
    });
  }
  throw Fault.from(attempt.fault);
}

/** All on the same origin, since each is sent the key. */
function otherSpellings(endpoint: Endpoint): Endpoint[] {
  const { origin, pathname } = new URL(endpoint.baseUrl);
  const stem = pathname.replace(/(\/(v1|chat|completions|messages|responses|models))*\/?$/, "");
  const paths = [`${stem}/v1`, stem, "/v1", "/api/v1", "/api", "/openai/v1"];
  return [...new Set([endpoint.protocol, ...PROTOCOLS])].flatMap((protocol) =>
    [...new Set(paths.map((path) => normaliseBaseUrl(origin + path, protocol)))]
      .filter((baseUrl) => protocol !== endpoint.protocol || baseUrl !== endpoint.baseUrl)
      .map((baseUrl) => ({ ...endpoint, protocol, baseUrl, idleMs: Math.min(endpoint.idleMs, GUESS_IDLE_MS) })),
  );
}

export function describeReply({ text, pieces }: Greeting): string {
  if (text.trim()) return `"${oneLine(text, 60)}", streamed in ${plural(pieces, "piece")}`;
  throw new Fault("model_rejected", "The reply held no text.", {
    remedy: "Raise maxOutputTokens, lower reasoningEffort, or choose another model.",
  });
}

/** The model calls a tool, and its server takes the result back. */
export async function toolRoundTrip(endpoint: Endpoint): Promise<string> {
  async function reply(messages: Message[]): Promise<AssistantMessage> {
    const attempt = await send(endpoint, messages, [LOOKUP]);
    if (attempt.ok) return attempt.message;
    throw Fault.from(attempt.fault);
  }
  const question: Message = { role: "user", text: 'Call the lookup tool with the name "test", then say the word.' };
  const first = await reply([question]);
  const problem = first.calls.length === 0 ? `it said "${oneLine(first.text, 80)}"` : first.calls[0]?.malformed;
  if (problem) {
    throw new Fault("model_rejected", `The model made no usable tool call: ${problem}.`, {
      remedy:
        "Choose a model that can call tools, and turn that on in a local server (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice).",
    });
  }
  const calls = first.calls.map((call, at) => ({ ...call, id: call.id || `call_${at}` }));
  const results = calls.map(({ id }): Message => ({ role: "tool", callId: id, text: "marmalade" }));
  const second = await reply([question, { ...first, calls }, ...results]);
  return `the model called a tool and took its result ("${oneLine(second.text, 60)}")`;
}
