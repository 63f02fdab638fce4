// The life of one request, the same on every protocol.
import type { Endpoint } from "../core/endpoint.ts";
import { Fault, type FaultData, faultData } from "../core/fault.ts";
import type { Attempt, ModelClient, ModelRequest } from "./client.ts";
import type { Dialect } from "./dialect.ts";
import { Draft } from "./draft.ts";
import { Exchange } from "./exchange.ts";
import { Faults, StreamError } from "./faults.ts";
import { connect } from "./http.ts";
import { readRate } from "./rate-headers.ts";
import { BodyWriter } from "./request-body.ts";

const CANCELLED: FaultData = { code: "cancelled", message: "The request was cancelled.", remedy: "" };
const HEADERS = { "content-type": "application/json", "accept-encoding": "identity", "user-agent": "runtime" };

export async function streamingClient(endpoint: Endpoint, dialect: Dialect): Promise<ModelClient> {
  const url = new URL(endpoint.baseUrl);
  url.pathname = url.pathname.replace(/\/$/, "") + dialect.route;
  const post = await connect(url, { ...HEADERS, ...dialect.headers }, endpoint.proxyUrl);
  const writer = new BodyWriter(endpoint, dialect);
  const faults = new Faults(endpoint, url);

  /** Fills the draft, and says what went wrong if it is not a whole reply. */
  async function stream(
    exchange: Exchange,
    request: ModelRequest,
    draft: Draft,
    signal: AbortSignal,
  ): Promise<FaultData | undefined> {
    const cancel = (): void => exchange.abort(Fault.from(CANCELLED));
    const idle = setTimeout(() => exchange.abort(Fault.from(faults.ofSilence())), endpoint.idleMs);
    signal.addEventListener("abort", cancel);
    try {
      const onEvent = dialect.read(draft);
      for await (const event of await dialect.send(writer.write(request), exchange)) {
        exchange.sawEvent();
        if (typeof event !== "object" || event === null) throw new SyntaxError();
        const before = draft.progress;
        onEvent(event as never);
        if (draft.progress > before) idle.refresh();
        if (draft.isClosed) break;
      }
      if (exchange.abortReason) throw exchange.abortReason;
      if (draft.finish) return undefined;
      return exchange.response ? faults.ofResponse(exchange.response, exchange.otherText) : faults.ofEarlyEnd();
    } catch (thrown) {
      const error = exchange.abortReason ?? streamErrorOf(thrown);
      exchange.abort(error);
      if (signal.aborted) return CANCELLED;
      // All that can still be missing is the token counts, and asking again would cost more than estimating them.
      if (draft.finish && !(error instanceof StreamError)) return undefined;
      return error instanceof Fault ? faultData(error) : faults.ofError(error, exchange.response);
    } finally {
      clearTimeout(idle);
      signal.removeEventListener("abort", cancel);
    }
  }

  async function attempt(request: ModelRequest, draft: Draft, signal: AbortSignal): Promise<Attempt> {
    if (signal.aborted) return { ok: false, fault: CANCELLED };
    const exchange = new Exchange(post);
    const fault = await stream(exchange, request, draft, signal);
    const { response } = exchange;
    const rate = response && readRate(response.headers, fault?.code === "model_rate_limited" ? fault.message : "");
    if (fault) return { ok: false, fault, rate, tokens: draft.progress > 0 ? draft.toTokens(request) : undefined };
    const message = draft.toMessage(writer.originOf(request));
    return { ok: true, message, tokens: draft.toTokens(request), finish: draft.finish ?? "complete", rate };
  }

  return {
    async complete(request, { signal, onDelta }) {
      try {
        const first = await attempt(request, new Draft(onDelta), signal);
        const hasAdapted = !first.ok && first.fault.code === "model_rejected" && dialect.adaptTo?.(first.fault.message);
        return hasAdapted ? await attempt(request, new Draft(onDelta), signal) : first;
      } catch (error) {
        return { ok: false, fault: faultData(error) };
      }
    },
  };
}

/** The SDKs throw an error event with its content as `error`. */
function streamErrorOf(thrown: unknown): unknown {
  // Not quoted: the model's own words in it could be taken for a provider's error code.
  if (thrown instanceof SyntaxError) return new StreamError("An event is not a JSON object.");
  return thrown instanceof Error && "error" in thrown && thrown.error ? new StreamError(thrown.error) : thrown;
}
