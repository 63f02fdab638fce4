import { isUtf8 } from "node:buffer";
import { StringDecoder } from "node:string_decoder";

const NEWLINE = 10;

export interface WindowLimits {
  /** Counted from 1. */
  firstLine: number;
  maxLines: number;
  maxChars: number;
  maxLineBytes: number;
}

/** Numbers a range of a stream's lines, holding no more than it will show. */
export class LineWindow {
  private readonly limits: WindowLimits;
  readonly shown: string[] = [];
  /** Lines that have ended so far, shown or not. */
  lineCount = 0;
  isFull = false;
  hasCutLine = false;
  hasInvalidBytes = false;
  private chars = 0;
  private pieces: Buffer[] = [];
  private lineBytes = 0;

  constructor(limits: WindowLimits) {
    this.limits = limits;
  }

  add(chunk: Buffer): void {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline === -1 ? chunk.length : newline + 1;
      if (this.wantsLine() && this.lineBytes < this.limits.maxLineBytes) this.pieces.push(chunk.subarray(start, end));
      this.lineBytes += end - start;
      if (newline !== -1) this.endLine();
      start = end;
    }
  }

  /** Takes in a last line that has no ending. */
  finish(): void {
    if (this.lineBytes > 0) this.endLine();
  }

  private wantsLine(): boolean {
    return !this.isFull && this.lineCount + 1 >= this.limits.firstLine;
  }

  private endLine(): void {
    if (this.wantsLine()) this.show(this.pieces.length === 1 ? (this.pieces[0] as Buffer) : Buffer.concat(this.pieces));
    this.lineCount++;
    this.lineBytes = 0;
    if (this.pieces.length > 0) this.pieces = [];
  }

  private show(bytes: Buffer): void {
    const { maxLines, maxChars, maxLineBytes } = this.limits;
    const isCut = this.lineBytes > maxLineBytes;
    // The decoder leaves out a character that the cut splits.
    let text = isCut
      ? `${new StringDecoder().write(bytes.subarray(0, maxLineBytes))}[… line cut: it has ${this.lineBytes} bytes]`
      : bytes.toString().replace(/\r?\n$/, "");
    if (this.lineCount === 0) text = text.replace(/^\ufeff/, "");
    const line = `${this.lineCount + 1}\t${text}`;
    this.chars += line.length + 1;
    this.isFull = this.shown.length >= maxLines || (this.chars > maxChars && this.shown.length > 0);
    if (this.isFull) return;
    this.shown.push(line);
    this.hasCutLine ||= isCut;
    this.hasInvalidBytes ||= !isCut && text.includes("\ufffd") && !isUtf8(bytes);
  }
}
