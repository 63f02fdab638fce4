import { StringDecoder } from "node:string_decoder";

const isContinuation = (byte: number | undefined): boolean => byte !== undefined && (byte & 0xc0) === 0x80;

/** A stream's first and last bytes, however much passes between them. */
export class BoundedOutput {
  private readonly halfBytes: number;
  /** Holds back a character that has only partly arrived. */
  private readonly decoder = new StringDecoder("utf8");
  private head: Buffer[] = [];
  private tail: Buffer[] = [];
  private headBytes = 0;
  private tailBytes = 0;
  private totalBytes = 0;

  constructor(maxBytes: number) {
    this.halfBytes = Math.ceil(maxBytes / 2);
  }

  add(chunk: Buffer): void {
    this.totalBytes += chunk.length;
    const room = Math.min(chunk.length, this.halfBytes - this.headBytes);
    if (room > 0) this.head.push(chunk.subarray(0, room));
    this.headBytes += room;
    if (room === chunk.length) return;
    this.tail.push(chunk.subarray(room));
    this.tailBytes += chunk.length - room;
    // Trimming only at twice the size keeps the copying in line with the output.
    if (this.tailBytes > 2 * this.halfBytes) this.trimTail();
  }

  /** Everything kept since the last call. */
  take(isLast: boolean): { text: string; omittedBytes: number } {
    const tail = this.trimTail();
    const omittedBytes = this.totalBytes - this.headBytes - tail.length;
    let text = this.decoder.write(Buffer.concat(this.head));
    let start = 0;
    if (omittedBytes > 0) {
      // Drops the halves of the characters at both edges of the gap.
      this.decoder.end();
      while (start < 3 && isContinuation(tail[start])) start++;
      text += `\n[runtime cut ${omittedBytes} bytes of output here]\n`;
    }
    text += this.decoder.write(tail.subarray(start)) + (isLast ? this.decoder.end() : "");
    this.head = [];
    this.tail = [];
    this.headBytes = this.tailBytes = this.totalBytes = 0;
    return { text, omittedBytes };
  }

  private trimTail(): Buffer {
    const all = this.tail.length === 1 ? (this.tail[0] as Buffer) : Buffer.concat(this.tail);
    const tail = all.subarray(Math.max(0, all.length - this.halfBytes));
    this.tail = [tail];
    this.tailBytes = tail.length;
    return tail;
  }
}
