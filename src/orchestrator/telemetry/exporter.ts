// Where spans go, as one client's environment says. Nothing is registered globally: a daemon serves many clients.
import type { Tracer } from "@opentelemetry/api";
import { ExportResultCode, parseKeyPairsIntoRecord } from "@opentelemetry/core";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, type SpanExporter, TracerProvider } from "@opentelemetry/sdk-trace";
import { version } from "../../core/installation.ts";

type Environment = Readonly<Record<string, string | undefined>>;

/** Retries included, so this is how long a collector that is down can delay the exit. */
const TIMEOUT_MS = 3000;
const MAX_QUEUED_SPANS = 20_000;
const MAX_ATTRIBUTE_CHARS = 100_000;

/** The variable for traces, or else the one for all signals. */
const otlp = (env: Environment, name: string): string | undefined =>
  env[`OTEL_EXPORTER_OTLP_TRACES_${name}`]?.trim() || env[`OTEL_EXPORTER_OTLP_${name}`]?.trim();

const urlOf = (env: Environment): string =>
  env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim() || `${otlp(env, "ENDPOINT")?.replace(/\/$/, "")}/v1/traces`;

export const isSwitchedOff = (env: Environment): boolean =>
  env.OTEL_SDK_DISABLED?.toLowerCase() === "true" || env.OTEL_TRACES_EXPORTER === "none" || !otlp(env, "ENDPOINT");

/** Why no spans can be sent. It is no reason to refuse work: the variables may be meant for other programs. */
export function problemWith(env: Environment): string | undefined {
  if (otlp(env, "PROTOCOL") === "grpc") return "OTLP over gRPC is not supported; use the collector's HTTP port, 4318";
  const url = urlOf(env);
  return URL.canParse(url) && /^https?:/i.test(url) ? undefined : "the OTLP endpoint is not an http or https URL";
}

/** `close` sends what is left, and never rejects. */
export function openTracer(env: Environment, log: (text: string) => void): { tracer: Tracer; close(): Promise<void> } {
  const url = urlOf(env);
  const otlpExporter = new OTLPTraceExporter({
    url,
    headers: {
      ...parseKeyPairsIntoRecord(env.OTEL_EXPORTER_OTLP_HEADERS),
      ...parseKeyPairsIntoRecord(env.OTEL_EXPORTER_OTLP_TRACES_HEADERS),
    },
    timeoutMillis: Number(otlp(env, "TIMEOUT")) > 0 ? Number(otlp(env, "TIMEOUT")) : TIMEOUT_MS,
    // A flush sends all that is queued at once.
    concurrencyLimit: 100,
  });
  let hasWarned = false;
  const exporter: SpanExporter = {
    export: (spans, done) =>
      otlpExporter.export(spans, (result) => {
        if (result.code !== ExportResultCode.SUCCESS && !hasWarned) {
          hasWarned = true;
          log(`Spans could not be sent to ${new URL(url).origin}: ${result.error?.message}`);
        }
        done(result);
      }),
    shutdown: () => otlpExporter.shutdown(),
  };
  const attributes = parseKeyPairsIntoRecord(env.OTEL_RESOURCE_ATTRIBUTES);
  const provider = new TracerProvider({
    resource: resourceFromAttributes({
      ...attributes,
      "service.name": env.OTEL_SERVICE_NAME || attributes["service.name"] || "runtime",
    }),
    spanLimits: { attributeValueLengthLimit: MAX_ATTRIBUTE_CHARS },
    spanProcessors: [new BatchSpanProcessor({ exporter, maxQueueSize: MAX_QUEUED_SPANS })],
  });
  return { tracer: provider.getTracer("runtime", version()), close: () => provider.shutdown().catch(() => {}) };
}
