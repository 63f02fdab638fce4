import type { BlobResourceContents, CallToolResult, TextResourceContents } from "@modelcontextprotocol/client";
import type { ToolResult } from "../core/tool-result.ts";
import { withImages } from "../tools/image-file.ts";

type Part = { text: string } | { base64: string };

function partOfResource(resource: TextResourceContents | BlobResourceContents): Part {
  if ("text" in resource) return { text: resource.text };
  const { uri, mimeType = "binary data", blob } = resource;
  if (mimeType.startsWith("image/")) return { base64: blob };
  if (mimeType.startsWith("text/")) return { text: Buffer.from(blob, "base64").toString() };
  return { text: `[${uri} is left out: ${mimeType}, ${Buffer.byteLength(blob, "base64")} bytes]` };
}

function partOf(block: CallToolResult["content"][number]): Part {
  switch (block.type) {
    case "text":
      return { text: block.text };
    case "image":
      return { base64: block.data };
    case "audio":
      return { text: `[Audio is left out: ${block.mimeType}]` };
    case "resource":
      return partOfResource(block.resource);
    case "resource_link":
      return { text: `[Resource ${block.uri}: ${block.description ?? block.name}]` };
  }
}

const resultOf = (parts: Part[]): ToolResult =>
  withImages(
    parts.flatMap((part) => ("text" in part ? part.text : [])).join("\n"),
    parts.flatMap((part) => ("base64" in part ? part.base64 : [])),
  );

export function resultOfCall({ content = [], structuredContent, isError }: CallToolResult): ToolResult {
  const parts = content.map(partOf);
  // The specification asks that the text repeat it, so it is added only where there is none.
  if (structuredContent !== undefined && !content.some(({ type }) => type === "text")) {
    parts.push({ text: JSON.stringify(structuredContent) });
  }
  return { ...resultOf(parts), isError };
}

export const resultOfResource = (contents: (TextResourceContents | BlobResourceContents)[]): ToolResult =>
  resultOf(contents.map(partOfResource));
