import type { Endpoint } from "../core/endpoint.ts";
import type { Message } from "../core/messages.ts";
import { hashOf } from "../core/text.ts";
import type { ModelRequest, Prompt } from "./client.ts";
import type { Dialect } from "./dialect.ts";
import { inputOf, replyOf, splitTurns, toJson } from "./turns.ts";

const MAX_PROMPTS = 64;

interface WrittenTurn {
  turn: Message[];
  /** All else that the bytes depend on. */
  variant: number;
  /** List items, after a comma. */
  bytes: Buffer;
}

/** Builds every request to one endpoint. Each prompt and each turn is written once, and its bytes are used again. */
export class BodyWriter {
  private readonly dialect: Dialect;
  private readonly model: string;
  private readonly prompts = new Map<string, { bytes: Buffer; hasItems: boolean }>();
  /** By a turn's first message, so that the bytes go when the chain does. */
  private readonly turns = new WeakMap<Message, WrittenTurn>();

  constructor({ protocol, baseUrl, model }: Endpoint, dialect: Dialect) {
    this.dialect = dialect;
    this.model = hashOf(`${protocol} ${baseUrl} ${model}`).slice(0, 12);
  }

  /** Names who may be sent the reasoning of a reply to this request. */
  originOf({ prompt, epoch }: ModelRequest): string {
    return this.dialect.bindsHistory ? `${this.model}-${prompt.hash.slice(0, 12)}-${epoch}` : this.model;
  }

  write(request: ModelRequest): Buffer {
    const origin = this.originOf(request);
    const head = this.writePrompt(request.prompt);
    const turns = splitTurns(request.messages);
    const recentFrom = this.dialect.marksCache ? turns.length - 3 : turns.length;
    const parts = turns.map((turn, index) => this.writeTurn(turn, origin, request.acceptsImages, index >= recentFrom));
    if (parts[0] && !head.hasItems) parts[0] = parts[0].subarray(1);
    const options = toJson({ ...this.dialect.writeOptions(request), stream: true });
    return Buffer.concat([head.bytes, ...parts, Buffer.from(`],${options.slice(1)}`)]);
  }

  private writePrompt(prompt: Prompt): { bytes: Buffer; hasItems: boolean } {
    let head = this.prompts.get(prompt.hash);
    if (!head) {
      const { fields, items } = this.dialect.writePrompt(prompt);
      const json = toJson({ ...fields, stream: undefined, [this.dialect.listField]: items });
      head = { bytes: Buffer.from(json.slice(0, -"]}".length)), hasItems: items.length > 0 };
      if (this.prompts.size >= MAX_PROMPTS) this.prompts.clear();
      this.prompts.set(prompt.hash, head);
    }
    return head;
  }

  private writeTurn(turn: Message[], origin: string, acceptsImages: boolean, isRecent: boolean): Buffer {
    const first = turn[0] as Message;
    const isReply = first.role === "assistant";
    const isOwn = isReply && first.native?.origin === origin;
    const variant = isReply ? Number(isOwn) : Number(acceptsImages) + 2 * Number(isRecent);
    const written = this.turns.get(first);
    if (written?.variant === variant && sameMessages(written.turn, turn)) return written.bytes;

    const items = isReply
      ? this.dialect.writeReply(replyOf(first), isOwn ? first.native?.data : undefined)
      : this.dialect.writeInput(inputOf(turn, acceptsImages), isRecent);
    const bytes = Buffer.from(`,${toJson(items).slice(1, -1)}`);
    this.turns.set(first, { turn, variant, bytes });
    return bytes;
  }
}

const sameMessages = (a: Message[], b: Message[]): boolean =>
  a.length === b.length && a.every((message, index) => message === b[index]);
