import { parseObject } from "../../core/json.ts";
import type { Draft, DraftCall, Finish } from "../draft.ts";
import { StreamError } from "../faults.ts";

/** What goes back with a reply. The text of its reasoning is in the message already. */
export interface ChatNative {
  /** The field that the reasoning came in. */
  field?: "reasoning_content" | "reasoning";
  /** OpenRouter's signed reasoning. */
  details?: Detail[];
  /** Gemini's signatures, by the position of their call. */
  extras?: Record<number, unknown>;
}

interface Detail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string | null;
}

interface Fragment {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null };
  extra_content?: unknown;
}

interface Chunk {
  choices?: {
    finish_reason?: string | null;
    error?: unknown;
    delta?: {
      content?: string | { text?: string }[] | null;
      refusal?: string | null;
      reasoning_content?: string | null;
      reasoning?: string | null;
      reasoning_details?: Detail[] | null;
      tool_calls?: Fragment[] | null;
    };
  }[];
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    total_tokens?: number;
    prompt_cache_hit_tokens?: number;
    prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  } | null;
}

const FINISHES: Record<string, Finish> = { length: "length", model_length: "length", content_filter: "refusal" };
const FAILURES = ["error", "abort", "network_error", "insufficient_system_resource"];

export function readChat(draft: Draft): (chunk: Chunk) => void {
  const callAt = new Map<number | undefined, DraftCall>();
  let hasRefused = false;

  function native(): ChatNative {
    draft.native ??= {};
    return draft.native as ChatNative;
  }

  function addFragment({ index, id, function: part, extra_content }: Fragment): void {
    const raw = part?.arguments ?? "";
    const args = typeof raw === "string" ? raw : JSON.stringify(raw);
    let call = callAt.get(index);
    if (!call || startsAnother(call, id, part?.name, args)) {
      call = draft.addCall(id, part?.name);
      callAt.set(index, call);
    }
    call.id ||= id ?? "";
    call.name ||= part?.name ?? "";
    draft.addArguments(call, args);
    if (extra_content) native().extras = { ...native().extras, [draft.calls.indexOf(call)]: extra_content };
  }

  /** Text arrives in pieces, but is signed, and must go back, as one. */
  function addDetail(detail: Detail): void {
    const details = native().details ?? [];
    native().details = details;
    const last = details.at(-1);
    const field = detail.type === "reasoning.summary" ? "summary" : "text";
    if (last && last.type === detail.type && last.index === detail.index && detail.type !== "reasoning.encrypted") {
      last[field] = (last[field] ?? "") + (detail[field] ?? "");
      if (detail.signature) last.signature = detail.signature;
    } else details.push(detail);
    draft.progress++;
  }

  return ({ choices, usage }) => {
    if (usage) {
      const { prompt_tokens: input = 0, prompt_tokens_details: details } = usage;
      draft.tokens = {
        inputTokens: input,
        // Gemini and xAI count reasoning in the total alone.
        outputTokens: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - input),
        cachedTokens: details?.cached_tokens ?? usage.prompt_cache_hit_tokens,
        cacheWriteTokens: details?.cache_write_tokens,
      };
    }
    const { delta, finish_reason: reason, error } = choices?.[0] ?? {};
    if (error) throw new StreamError(error);
    if (delta) {
      const { content, refusal, reasoning_content, reasoning } = delta;
      if (reasoning_content || reasoning) native().field ??= reasoning_content ? "reasoning_content" : "reasoning";
      draft.add("reasoning", reasoning_content || reasoning);
      draft.add("text", Array.isArray(content) ? content.map((part) => part.text).join("") : content || refusal);
      hasRefused ||= Boolean(refusal);
      delta.reasoning_details?.forEach(addDetail);
      delta.tool_calls?.forEach(addFragment);
    }
    if (!reason) return;
    if (FAILURES.includes(reason)) throw new StreamError(`The reply ended with the reason "${reason}".`);
    draft.finish ??= hasRefused ? "refusal" : (FINISHES[reason] ?? "complete");
  };
}

/**
 * Gateways put every call at index 0 or at none, make a new id for each fragment, or repeat the name on each. So neither
 * index nor id tells where a call begins: it takes a name, and that the call before is whole.
 */
function startsAnother(call: DraftCall, id: Fragment["id"], name: string | null | undefined, args: string): boolean {
  if (!name || !call.name) return false;
  if (name !== call.name) return true;
  if (args === "") return Boolean(id) && id !== call.id;
  return args.trimStart().startsWith("{") && parseObject(call.args) !== undefined;
}
