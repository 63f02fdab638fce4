// Says what went wrong with a request and what to do about it. The code decides what the runtime does next.
import type { Endpoint } from "../core/endpoint.ts";
import { errnoOf, type FaultCode, type FaultData, messageOf } from "../core/fault.ts";
import { oneLine } from "../core/text.ts";
import type { HttpResponse } from "./http.ts";

/** An error that the provider reported, or broke its protocol with, after the stream had begun. */
export class StreamError extends Error {
  constructor(report: unknown) {
    super(typeof report === "string" ? report : JSON.stringify(report));
  }
}

// Quota is told by codes and fixed phrases: an ordinary rate limit's text may also speak of quota and billing.
const QUOTA =
  /insufficient_quota|credit_balance|credit balance is too low|(spend|usage|billing_hard)_limit|API usage limits/i;
const OVERFLOW =
  /context_length_exceeded|exceed_context_size|(prompt|input) is too long|maximum context length|exceeds? (the )?(available )?context|exceeds the maximum number of tokens|exceed the configured limit|context size has been exceeded|request too large/i;
const NO_TOOLS =
  /(not|n't) support (tool|function)|support tool use|tool-call-parser|--jinja|(tools?|calling) (is |are )?not supported/i;
const NO_IMAGES =
  /(not|n't) support (image|vision|multi-?modal)|image(_url| input)s? (is|are) (only|not) supported|not a multi-?modal/i;
const UNKNOWN_MODEL =
  /model_not_found|"model: |(unknown|invalid|no such|not a valid) model\b|\bmodel\b[^\n]{0,120}(not found|not exist)/i;
const BAD_KEY = /invalid_api_key|api_key_invalid|api key not valid|authentication_error/i;
const HTML = /^\s*<(!doctype|html|head|body)/i;
const BAD_CERTIFICATE = /CERT|UNABLE_TO_VERIFY/;

interface Report {
  error?: Report | string;
  message?: unknown;
  detail?: unknown;
  code?: unknown;
  /** OpenRouter passes on the upstream provider's own words here. */
  metadata?: { raw?: unknown };
}

/** Errors come bare, under `error`, or in a list. */
function reportOf(text: string): Report | undefined {
  try {
    const [{ error, ...bare }]: [Report] = [JSON.parse(text)].flat() as [Report];
    if (error) return typeof error === "string" ? { message: error } : error;
    return (bare.message ?? bare.detail) ? bare : undefined;
  } catch {
    return undefined;
  }
}

function wordsOf(text: string): string {
  if (HTML.test(text)) return `an HTML page ${/<title>([^<]*)/i.exec(text)?.[1] ?? ""}`;
  const report = reportOf(text);
  const words = [report?.message ?? report?.detail, report?.metadata?.raw].filter((part) => typeof part === "string");
  return words.join(": ") || text.trim() || "no explanation";
}

/** An error inside a stream has no status of its own, but often names one. */
function impliedStatus(text: string): number {
  const code = Number(reportOf(text)?.code);
  if (code >= 400 && code < 600) return code;
  if (/rate_limit|slow_down/.test(text)) return 429;
  return /invalid_request_error|invalid_prompt/.test(text) ? 400 : 500;
}

/** The faults of one endpoint. None of them holds its key, or a password from a URL. */
export class Faults {
  private readonly endpoint: Endpoint;
  private readonly where: string;

  constructor(endpoint: Endpoint, url: URL) {
    this.endpoint = endpoint;
    const proxy = endpoint.proxyUrl ? ` (through the proxy ${new URL(endpoint.proxyUrl).origin})` : "";
    this.where = url.origin + url.pathname + proxy;
  }

  /** A response that is no event stream, or has a failing status. */
  ofResponse({ status, headers }: HttpResponse, text: string): FaultData {
    const answered = `${this.where} answered ${status}`;
    if (status >= 400) return this.ofRefusal(status, text, answered);
    if (status >= 300) {
      const remedy = "Set baseUrl to the final address: a key is never sent after a redirect.";
      return this.fault("model_rejected", `${answered} with a redirect`, headers.location ?? "", remedy);
    }
    if (reportOf(text)) return this.ofRefusal(impliedStatus(text), text, answered);
    if (text.trim() === "" || headers["content-type"]?.includes("event-stream")) return this.ofEarlyEnd();
    return this.fault("model_rejected", `${answered}, but not with a streamed reply`, wordsOf(text), this.urlRemedy());
  }

  ofError(error: unknown, response: HttpResponse | undefined): FaultData {
    if (error instanceof StreamError) {
      if (response && response.status >= 400) return this.ofResponse(response, error.message);
      return this.ofRefusal(impliedStatus(error.message), error.message, `${this.where} failed during its reply`);
    }
    // A name with several addresses fails with a list of errors and no message.
    const first: unknown = error instanceof AggregateError ? error.errors[0] : error;
    const code = errnoOf(first) ?? "";
    const cause = messageOf(first).includes(code) ? messageOf(first) : `${messageOf(first)} (${code})`;
    if (response) return this.fault("model_unavailable", `The reply from ${this.where} broke off`, cause, LATER);
    const failed = `No answer from ${this.where}`;
    if (BAD_CERTIFICATE.test(code)) {
      const remedy = "If you trust this server, name its certificate authority's file in NODE_EXTRA_CA_CERTS.";
      return this.fault("model_rejected", failed, cause, remedy);
    }
    if (/wrong version number|packet length too long/.test(cause)) {
      return this.fault("model_rejected", failed, "it does not speak TLS", "Try http:// in baseUrl.");
    }
    const remedy = this.endpoint.proxyUrl
      ? "Check HTTPS_PROXY and HTTP_PROXY, or add the host to NO_PROXY."
      : "Start the model server, or correct baseUrl (RUNTIME_BASE_URL).";
    return this.fault("model_unavailable", failed, cause, remedy);
  }

  ofEarlyEnd(): FaultData {
    const message = `The stream from ${this.where} ended before the reply was complete.`;
    return { code: "model_unavailable", message, remedy: LATER };
  }

  ofSilence(): FaultData {
    const message = `The reply from ${this.where} made no progress for ${this.endpoint.idleMs / 1000} s.`;
    return { code: "model_unavailable", message, remedy: "If the model is only slow, raise limits.modelIdleSeconds." };
  }

  private ofRefusal(status: number, text: string, what: string): FaultData {
    const [code, remedy] = this.diagnose(status, HTML.test(text) ? "" : text);
    return this.fault(code, what, wordsOf(text), remedy);
  }

  private diagnose(status: number, text: string): [FaultCode, string] {
    const { model, apiKey, apiKeyEnv } = this.endpoint;
    if (status === 402 || QUOTA.test(text)) {
      return ["model_quota", `Add credit or raise the limit for the key in ${apiKeyEnv}, then resume.`];
    }
    if (status === 413 || OVERFLOW.test(text)) {
      return ["model_overflow", "Set context.maxTokens to what the model can take, or use a larger model."];
    }
    if (status === 429) return ["model_rate_limited", "Wait, or lower concurrency.modelRequests."];
    if (NO_TOOLS.test(text)) {
      return [
        "model_rejected",
        `Choose a model that can call tools, or turn tool calling on for "${model}" in its server.`,
      ];
    }
    if (NO_IMAGES.test(text))
      return ["model_rejected", "Set acceptsImages to false, or choose a model that takes images."];
    if (text.includes("/v1/responses") && status !== 404)
      return ["model_rejected", 'Set protocol to "openai-responses".'];
    if (status < 500 && UNKNOWN_MODEL.test(text)) {
      return [
        "model_rejected",
        `Set model (--model, RUNTIME_MODEL) to one that is served there, in place of "${model}".`,
      ];
    }
    // OpenRouter answers 403 to one flagged prompt, which is no reason to stop every user of the key.
    if (status === 401 || (status === 403 && !/moderation|flagged/i.test(text)) || BAD_KEY.test(text)) {
      return ["model_auth", apiKey ? `Check the key in ${apiKeyEnv}.` : `No key was sent: set ${apiKeyEnv}.`];
    }
    if (status === 404 || status === 405) return ["model_rejected", this.urlRemedy()];
    if (status === 408 || status === 409 || status >= 500) return ["model_unavailable", LATER];
    return [
      "model_rejected",
      "Check model, temperature, reasoningEffort and maxOutputTokens against what the provider takes.",
    ];
  }

  private urlRemedy(): string {
    return `Check baseUrl (a missing or extra /v1 is common), and that the server speaks protocol "${this.endpoint.protocol}".`;
  }

  private fault(code: FaultCode, what: string, words: string, remedy: string): FaultData {
    const { apiKey = "" } = this.endpoint;
    // Servers echo keys. A placeholder such as "x" is no secret, and hiding it would garble the text.
    const detail = oneLine(apiKey.length >= 6 ? words.replaceAll(apiKey, "[key]") : words, 600);
    return { code, message: `${what}: ${detail}${/[.!?…]$/.test(detail) ? "" : "."}`, remedy };
  }
}

const LATER = "Try again later, or check the provider's status.";
