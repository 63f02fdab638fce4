// Reads a request of any protocol into one shape, and refuses what providers refuse.
import { createHash } from "node:crypto";

export interface SeenMessage {
  role: "user" | "assistant" | "tool";
  text: string;
  calls?: { id: string; name: string; args }[];
  callId?: string;
  reasoning?: string;
  /** As data URLs. */
  images?: string[];
}

export interface SeenRequest {
  protocol: "openai" | "openai-responses" | "anthropic";
  url: string;
  system: string;
  /** The names of the tools offered. */
  tools: string[];
  messages: SeenMessage[];
  /** The first user text. */
  prompt: string;
  /** How many assistant turns the conversation has had. */
  step: number;
  /** The texts of the tool results since the last assistant turn. */
  results: string[];
  body;
  headers: Record<string, string | string[] | undefined>;
}

function check(condition: unknown, complaint: string): asserts condition {
  if (!condition) throw new Error(complaint);
}

/** Binds reasoning to its model and, as Anthropic does, to all that came before it. */
export function signature(request: Pick<SeenRequest, "protocol" | "body" | "system" | "messages">, reasoning: string) {
  const { protocol, body, system, messages } = request;
  const earlier = protocol === "anthropic" ? [system, body.tools?.map(({ name }) => name), messages] : [];
  return createHash("sha256")
    .update(JSON.stringify([body.model, reasoning, earlier]))
    .digest("base64");
}

function contentOf(content): { text: string; images?: string[] } {
  if (typeof content === "string" || content == null) return { text: content ?? "" };
  check(content.length > 0, "content is an empty list");
  const texts = content.filter((part) => part.type.endsWith("text")).map((part) => part.text);
  check(
    texts.every((text) => text.trim()),
    "a text block is empty",
  );
  const images = content
    .filter((part) => part.type.includes("image"))
    .map(({ source, image_url }) =>
      source ? `data:${source.media_type};base64,${source.data}` : (image_url.url ?? image_url),
    );
  return { text: texts.join("\n\n"), ...(images.length > 0 && { images }) };
}

function callOf(id: string, name: string, input) {
  let args = input;
  try {
    if (typeof input === "string") args = JSON.parse(input);
  } catch {
    check(false, `the arguments of call ${id} are not JSON`);
  }
  check(args?.constructor === Object, `the arguments of call ${id} are not an object`);
  check(/^[\w-]{1,64}$/.test(name), `a call has the invalid name "${name}"`);
  return { id, name, args };
}

function readChat(body) {
  const isSystem = ({ role }) => role === "system" || role === "developer";
  const messages = body.messages
    .filter((message) => !isSystem(message))
    .map(({ role, content, tool_calls, tool_call_id, reasoning_content }) => {
      check(tool_calls?.length !== 0, "tool_calls is an empty list");
      check(role === "user" || !contentOf(content).images, "only user messages can hold images");
      check(!(tool_call_id?.length > 40), "a call id is over 40 characters");
      return {
        role,
        ...contentOf(content),
        ...(tool_calls && { calls: tool_calls.map(({ id, function: f }) => callOf(id, f.name, f.arguments)) }),
        ...(role === "tool" && { callId: tool_call_id }),
        ...(reasoning_content && { reasoning: reasoning_content }),
      };
    });
  const system = body.messages.filter(isSystem).map(({ content }) => contentOf(content).text);
  return { system: system.join("\n\n"), messages };
}

function readResponses(body) {
  const messages: SeenMessage[] = [];
  function reply() {
    if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", text: "" });
    return messages.at(-1) as SeenMessage;
  }
  for (const item of body.input) {
    if (item.type === "function_call") {
      reply().calls = [...(reply().calls ?? []), callOf(item.call_id, item.name, item.arguments)];
    } else if (item.type === "function_call_output") {
      messages.push({ role: "tool", callId: item.call_id, ...contentOf(item.output) });
    } else if (item.type === "reasoning") {
      const reasoning = item.summary.map(({ text }) => text).join("");
      const expected = signature({ protocol: "openai-responses", body, system: "", messages }, reasoning);
      check(item.encrypted_content === expected, "encrypted reasoning could not be verified");
      reply().reasoning = reasoning;
    } else if (item.role === "assistant") reply().text += contentOf(item.content).text;
    else messages.push({ role: item.role, ...contentOf(item.content) });
  }
  return { system: body.instructions ?? "", messages };
}

function readAnthropic(body) {
  check(body.max_tokens > 0, "max_tokens is required");
  check(!(body.thinking?.budget_tokens >= body.max_tokens), "max_tokens must be over thinking.budget_tokens");
  const system = contentOf(body.system).text;
  const messages: SeenMessage[] = [];
  const blocksOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
  const all = [body, ...(body.tools ?? []), ...[body.system, ...body.messages.map((m) => m.content)].flatMap(blocksOf)];
  check(all.filter((block) => block.cache_control).length <= 4, "more than four cache breakpoints");

  for (const { role, content } of body.messages) {
    const blocks = blocksOf(content);
    const ofType = (type: string) => blocks.filter((block) => block.type === type);
    if (role === "user") {
      const results = ofType("tool_result");
      for (const [index, result] of results.entries()) {
        check(blocks[index] === result, "tool results must come first in their message");
        check(index > 0 || messages.at(-1)?.role === "assistant", "tool results must be in the next message");
        check(/^[\w-]+$/.test(result.tool_use_id), "a call id has invalid characters");
        messages.push({ role: "tool", callId: result.tool_use_id, ...contentOf(result.content) });
      }
      const rest = blocks.slice(results.length);
      if (rest.length > 0 || results.length === 0) messages.push({ role, ...contentOf(rest) });
      continue;
    }
    const [thought] = ofType("thinking");
    const expected = thought && signature({ protocol: "anthropic", body, system, messages }, thought.thinking);
    check(thought?.signature === expected, "a thinking block has an invalid signature");
    const calls = ofType("tool_use").map(({ id, name, input }) => callOf(id, name, input));
    messages.push({
      role,
      ...contentOf(blocks),
      ...(calls.length > 0 && { calls }),
      ...(thought && { reasoning: thought.thinking }),
    });
  }
  return { system, messages };
}

function checkConversation(messages: SeenMessage[]) {
  check(messages[0]?.role === "user", "the conversation must start with a user message");
  check(messages.at(-1)?.role !== "assistant", "the conversation must not end with an assistant message");
  const seen = new Set<string>();
  const open = new Set<string | undefined>();
  for (const [index, { role, text, calls = [], callId, images }] of messages.entries()) {
    check(text.trim() || calls.length > 0 || images, `message ${index} (${role}) is empty`);
    if (role === "tool") check(open.delete(callId), `result ${callId} answers no call`);
    else check(open.size === 0, `call ${[...open]} has no result`);
    for (const { id } of calls) {
      check(id && !seen.has(id), `call id "${id}" is empty or repeated`);
      seen.add(id);
      open.add(id);
    }
  }
  check(open.size === 0, `call ${[...open]} has no result`);
}

const READERS = { openai: readChat, "openai-responses": readResponses, anthropic: readAnthropic };

/** Throws, with a provider's kind of complaint, if the request is invalid. */
export function readRequest(protocol: SeenRequest["protocol"], text: string): Omit<SeenRequest, "url" | "headers"> {
  const body = !/\\ud[89a-f]/i.test(text)
    ? JSON.parse(text)
    : JSON.parse(text, (key, value) => {
        check(key.isWellFormed() && (typeof value !== "string" || value.isWellFormed()), "a lone surrogate");
        return value;
      });
  check(body.model && body.stream, "a model and stream: true are required");
  const tools: string[] = body.tools?.map((tool) => (tool.function ?? tool).name) ?? [];
  check(body.tools?.length !== 0, "tools is an empty list");
  check(new Set(tools).size === tools.length, "tool names repeat");
  for (const name of tools) check(/^[\w-]{1,64}$/.test(name), `the tool name "${name}" is invalid`);

  const { system, messages }: Pick<SeenRequest, "system" | "messages"> = READERS[protocol](body);
  checkConversation(messages);
  const sinceReply = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return {
    protocol,
    system,
    tools,
    messages,
    prompt: messages[0].text,
    step: messages.filter(({ role }) => role === "assistant").length,
    results: sinceReply.filter(({ role }) => role === "tool").map((result) => result.text),
    body,
  };
}
