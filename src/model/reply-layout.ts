import type { AssistantMessage, ToolCall } from "../core/messages.ts";
import type { Draft } from "./draft.ts";
import { isBlank } from "./turns.ts";

/**
 * One block of a reply, for the protocols that want signed reasoning back in its place between texts and calls.
 * Texts and calls are in the message already, so only their positions are kept.
 */
export type Block =
  | { kind: "opaque"; value: object }
  | { kind: "text"; start: number; fields?: object }
  | { kind: "call"; position: number };

export function noteBlock(draft: Draft, block: Block): void {
  draft.native ??= [];
  (draft.native as Block[]).push(block);
}

/** Writes a reply as its model laid it out, or with no layout as its text and then its calls. */
export function layOut(
  { text, calls }: AssistantMessage,
  native: unknown,
  write: { text(text: string): object; call(call: ToolCall): object },
): object[] {
  const blocks = [...((native as Block[] | undefined) ?? [])];
  // A stream can leave a block unannounced or unfinished, as at the output limit.
  if (!blocks.some((block) => block.kind === "text")) blocks.push({ kind: "text", start: 0 });
  const placed = blocks.filter((block) => block.kind === "call").length;
  for (let position = placed; position < calls.length; position++) blocks.push({ kind: "call", position });
  const starts = blocks.flatMap((block) => (block.kind === "text" ? [block.start] : []));
  let texts = 0;
  const items = blocks.map((block) => {
    if (block.kind === "opaque") return block.value;
    if (block.kind === "call") {
      const call = calls[block.position];
      return call && write.call(call);
    }
    const part = text.slice(block.start, starts[++texts]);
    return isBlank(part) ? undefined : { ...write.text(part), ...block.fields };
  });
  // Reasoning that the output limit left with nothing after it is refused.
  const last = items.findLastIndex((item, index) => item && blocks[index]?.kind !== "opaque");
  return items.slice(0, last + 1).filter((item) => item !== undefined);
}
