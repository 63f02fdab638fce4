import type { Stats } from "node:fs";
import { messageOf } from "../core/fault.ts";
import type { Image } from "../core/messages.ts";
import type { ToolResult } from "../core/tool-result.ts";
import { contentOf } from "./file-content.ts";
import { refusal } from "./refusal.ts";

// Anthropic's limits, the lowest: 5 MB once in base64, and 8,000 pixels a side.
const MAX_BYTES = 3_750_000;
const MAX_PIXELS = 8000;
const MAX_IMAGES = 4;

export const IMAGE_NAME = /\.(png|jpe?g|gif|webp)$/i;

function jpegSides(image: Buffer): number[] {
  for (let at = 2; at + 9 <= image.length && image[at] === 0xff; ) {
    const marker = image[at + 1] as number;
    if ([0xc0, 0xc1, 0xc2].includes(marker)) return [image.readUInt16BE(at + 5), image.readUInt16BE(at + 7)];
    // Any number of 0xff bytes may pad a marker.
    at += marker === 0xff ? 1 : 2 + image.readUInt16BE(at + 2);
  }
  return [];
}

/** The first chunk is of the extended, the lossless or the lossy kind. The first two store each side less one. */
function webpSides(image: Buffer): number[] {
  const kind = image.toString("latin1", 12, 16);
  if (kind === "VP8X") return [24, 27].map((at) => image.readUIntLE(at, 3) + 1);
  if (kind === "VP8L") return [0, 14].map((shift) => ((image.readUInt32LE(21) >>> shift) & 0x3fff) + 1);
  return [26, 28].map((at) => image.readUInt16LE(at) & 0x3fff);
}

const FORMATS: { mediaType: string; magic: RegExp; isWhole(image: Buffer): boolean; sides(image: Buffer): number[] }[] =
  [
    {
      mediaType: "image/png",
      magic: /^\x89PNG\r\n/,
      isWhole: (image) => image.includes("IEND", 24),
      sides: (image) => [image.readUInt32BE(16), image.readUInt32BE(20)],
    },
    {
      mediaType: "image/jpeg",
      magic: /^\xff\xd8\xff/,
      isWhole: (image) => image.includes("ffd9", 0, "hex"),
      sides: jpegSides,
    },
    {
      mediaType: "image/gif",
      magic: /^GIF8[79]a/,
      isWhole: (image) => image.includes("003b", 10, "hex"),
      sides: (image) => [image.readUInt16LE(6), image.readUInt16LE(8)],
    },
    {
      mediaType: "image/webp",
      magic: /^RIFF.{4}WEBP/s,
      isWhole: (image) => image.length >= Math.max(30, image.readUInt32LE(4) + 8),
      sides: webpSides,
    },
  ];

const TOO_LARGE = "Make a smaller copy with Bash, and read that.";

/** An image that a provider refuses would spoil every later request, so it is checked before it joins the chain. */
function checked(image: Buffer, name: string): Image {
  checkSize(image.length, name);
  const format = FORMATS.find(({ magic }) => magic.test(image.toString("latin1", 0, 12)));
  if (!format?.isWhole(image)) {
    throw refusal(`${name} is not a whole PNG, JPEG, GIF or WebP image.`, "See what it holds with Bash: head -c 300.");
  }
  if (format.sides(image).some((side) => side > MAX_PIXELS)) {
    throw refusal(`${name} has a side of over ${MAX_PIXELS} pixels.`, TOO_LARGE);
  }
  return { mediaType: format.mediaType, base64: image.toString("base64") };
}

function checkSize(bytes: number, name: string): void {
  if (bytes > MAX_BYTES) throw refusal(`${name} is ${bytes} bytes; images stop at ${MAX_BYTES}.`, TOO_LARGE);
}

export async function readImage(path: string, name: string, stats: Stats): Promise<ToolResult> {
  checkSize(stats.size, name);
  const image = checked(await contentOf(path, stats), name);
  const summary = `${image.mediaType}, ${stats.size} bytes`;
  return { text: `${name} (${summary})`, images: [image], display: { summary } };
}

/** The result of a tool from outside, with a line in its text for each image, and only those that can be sent. */
export function withImages(text: string, inBase64: readonly string[]): ToolResult {
  const images: Image[] = [];
  const notes = inBase64.map((base64, at) => {
    try {
      if (images.length === MAX_IMAGES) throw new Error(`a result holds ${MAX_IMAGES} at most.`);
      images.push(checked(Buffer.from(base64, "base64"), "it"));
      return `[Image ${at + 1}]`;
    } catch (error) {
      return `[Image ${at + 1} is left out: ${messageOf(error)}]`;
    }
  });
  return { text: [text, ...notes].filter(Boolean).join("\n"), ...(images.length > 0 && { images }) };
}
