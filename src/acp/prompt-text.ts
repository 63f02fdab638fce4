import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { Fault } from "../core/fault.ts";

/** A local file as its path, which the model can Read. Editors name a selection's lines after the `#`. */
function placeOf(uri: string): string {
  try {
    return fileURLToPath(uri) + new URL(uri).hash;
  } catch {
    return uri;
  }
}

/** An editor's prompt as one text: each mention stays in its sentence, and what was embedded follows. */
export function promptText(blocks: readonly ContentBlock[]): string {
  let words = "";
  const attachments: string[] = [];
  let followsMention = false;
  for (const block of blocks) {
    if (block.type === "image" || block.type === "audio" || (block.type === "resource" && "blob" in block.resource)) {
      throw new Fault("bad_usage", "A prompt can hold only text.", {
        remedy: "Save an image as a file and name it: the model can Read it.",
      });
    }
    const uri = block.type === "text" ? undefined : block.type === "resource" ? block.resource.uri : block.uri;
    const piece = block.type === "text" ? block.text : placeOf(uri ?? "");
    const isMention = uri !== undefined;
    // Two blocks that bring no space of their own must not run together.
    if (/\S$/.test(words.slice(-1)) && /^\S/.test(piece)) words += isMention || followsMention ? " " : "\n";
    words += piece;
    followsMention = isMention;
    if (block.type === "resource" && "text" in block.resource) {
      attachments.push(`<attachment source=${JSON.stringify(piece)}>\n${block.resource.text}\n</attachment>`);
    }
  }
  if (!words.trim()) throw new Fault("bad_usage", "The prompt is empty.", { remedy: "Write one." });
  return [words, ...attachments].join("\n\n");
}
