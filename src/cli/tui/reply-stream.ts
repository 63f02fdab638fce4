import type { AssistantMessage } from "../../core/messages.ts";
import type { Delta } from "../../model/client.ts";
import { hang, shownLine } from "./layout.ts";
import { dim, italic } from "./style.ts";
import { type Block, reasoningBlock, replyBlock } from "./views/blocks.ts";
import { splitSettled } from "./views/markdown.ts";

/** More than a screen can show. */
const MAX_LIVE_CHARS = 6000;

/** One reply as it arrives. Each paragraph goes to scroll-back once it is complete, and only the last is redrawn. */
export class ReplyStream {
  private reasoning = "";
  private printed = "";
  private open = "";
  private fence?: string;
  private hasPrintedReasoning = false;

  /** A client that joined in the middle of a reply lacks its start, and prints it only when it is whole. */
  constructor(
    private readonly print: (block: Block) => void,
    private readonly hasStart: boolean,
  ) {}

  add({ kind, text }: Delta): void {
    if (kind === "reasoning") {
      this.reasoning += text;
      return;
    }
    const endsLine = text.includes("\n") || this.open.endsWith("\n");
    this.open += text;
    if (!this.hasStart) return;
    this.printReasoning(this.reasoning);
    if (!endsLine) return;
    const { settled, rest, fence } = splitSettled(this.open);
    for (const part of settled) this.printPart(part);
    this.open = rest;
    this.fence = fence;
  }

  /** Prints what is left: of the recorded message, or with none, of what came before the reply broke off. */
  end(message?: AssistantMessage): void {
    this.printReasoning(message?.reasoning ?? "");
    const whole = message?.text ?? this.printed + this.open;
    if (!whole.startsWith(this.printed)) this.printed = "";
    const { settled, rest } = splitSettled(whole.slice(this.printed.length));
    for (const part of [...settled, rest]) if (part.trim()) this.printPart(part);
  }

  liveLines(width: number): string[] {
    if (this.open.trim()) {
      const isCut = this.open.length > MAX_LIVE_CHARS;
      const text = isCut ? `${this.fence ?? ""}\n${this.open.slice(-MAX_LIVE_CHARS)}` : this.open;
      return ["", ...replyBlock(text, !this.printed).lines(width, false)];
    }
    if (!this.reasoning.trim() || this.hasPrintedReasoning) return [];
    // Whole paragraphs, so that the lines do not shift with every word.
    const latest = this.reasoning.trimEnd().slice(this.reasoning.trimEnd().lastIndexOf("\n") + 1);
    const lines = hang("  ", shownLine(latest.slice(-MAX_LIVE_CHARS), MAX_LIVE_CHARS), width);
    return ["", ...lines.slice(-3).map(italic).map(dim)];
  }

  private printReasoning(text: string): void {
    if (!this.hasPrintedReasoning && text.trim()) this.print(reasoningBlock(text));
    this.hasPrintedReasoning = true;
  }

  private printPart(part: string): void {
    this.print(replyBlock(part, !this.printed));
    this.printed += part;
  }
}
