import { TextDecoder } from "node:util";
import type { Download } from "./download.ts";

const BYTE_ORDER_MARKS = { "\xef\xbb\xbf": "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be" };

const labelIn = (text: string): string | undefined => /charset\s*=\s*["']?([\w-]+)/i.exec(text)?.[1];

/** A tag that can be read as ASCII is not in UTF-16, whatever it says. */
const labelsInTags = (head: string): (string | undefined)[] =>
  (head.replace(/<!--.*?(-->|$)/gs, "").match(/<meta[^>]*/gi) ?? [])
    .map((tag) => labelIn(/http-equiv/i.test(tag) ? tag : tag.replace(/content\s*=\s*("[^"]*"|'[^']*')/i, "")))
    .map((label) => label?.replace(/^utf-16.*/i, "utf-8"));

/** As a browser does: by a byte order mark, else the header, else a tag. With none that is known, as UTF-8. */
export function decode({ body, contentType }: Pick<Download, "body" | "contentType">, isHtml: boolean): string {
  const head = body.toString("latin1", 0, 1024);
  const marked = Object.entries(BYTE_ORDER_MARKS).find(([mark]) => head.startsWith(mark))?.[1];
  for (const label of [marked, labelIn(contentType), ...(isHtml ? labelsInTags(head) : [])].filter(Boolean)) {
    try {
      // Without `stream`, Node 20 reads windows-1252's quotes and dashes as control characters.
      return new TextDecoder(label).decode(body, { stream: true });
    } catch {}
  }
  return body.toString();
}
