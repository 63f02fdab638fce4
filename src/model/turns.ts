// Turns the chain into a conversation that every provider accepts.
import type { AssistantMessage, Image, Message, ToolCall } from "../core/messages.ts";
import { hashOf } from "../core/text.ts";

/** All that the model is told between two of its replies. No text in it is blank, but `text` may be absent. */
export interface Input {
  results: { callId: string; text: string; isError: boolean; images: Image[] }[];
  text?: string;
}

export const isBlank = (text: string): boolean => !/\S/.test(text);

/** Alternating runs: one reply, or all the messages between two. A reply with nothing in it is left out. */
export function splitTurns(messages: readonly Message[]): Message[][] {
  const turns: Message[][] = [];
  let input: Message[] | undefined;
  for (const message of messages) {
    if (message.role !== "assistant") {
      if (input) input.push(message);
      else {
        input = [message];
        turns.push(input);
      }
    } else if (message.calls.length > 0 || !isBlank(message.text)) {
      turns.push([message]);
      input = undefined;
    }
  }
  return turns;
}

/** An id that one provider made may be too long for another, or hold characters that it refuses. */
const validId = (id: string): string => (/^[\w-]{1,40}$/.test(id) ? id : `call_${hashOf(id).slice(0, 24)}`);

export function inputOf(turn: readonly Message[], acceptsImages: boolean): Input {
  const results: Input["results"] = [];
  const texts: string[] = [];
  for (const message of turn) {
    if (message.role === "tool") {
      const { callId, isError = false, images = [] } = message;
      const note = images.length > 0 && !acceptsImages ? "\n[Image left out: this model does not take images.]" : "";
      const text = (isBlank(message.text) ? "(no output)" : message.text) + note;
      results.push({ callId: validId(callId), text, isError, images: acceptsImages ? images : [] });
    } else if (!isBlank(message.text)) texts.push(message.text);
  }
  if (results.length + texts.length === 0) texts.push("(empty message)");
  return { results, text: texts.join("\n\n") || undefined };
}

/** A model can call a tool by a name that no request may hold. */
const validCall = ({ id, name, input }: ToolCall): ToolCall => ({
  id: validId(id),
  name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed",
  input,
});

export const replyOf = (message: AssistantMessage): AssistantMessage => ({
  ...message,
  text: isBlank(message.text) ? "" : message.text,
  calls: message.calls.map(validCall),
});

/** JSON with no lone surrogate, which providers refuse. Those are the only surrogates that `stringify` escapes. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  return json.includes("\\ud") ? json.replace(/\\\\|\\ud.../g, (found) => (found === "\\\\" ? found : "\ufffd")) : json;
}

export const dataUrl = ({ mediaType, base64 }: Image): string => `data:${mediaType};base64,${base64}`;
