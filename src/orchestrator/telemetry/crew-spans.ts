// A crew's events as spans: one for each turn of an agent, and below it one for each model call and tool call.
import {
  type Attributes,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { crewOf, isOfBatch, parentOf } from "../../core/ids.ts";
import { addUsage, NO_USAGE, type Usage } from "../../core/usage.ts";
import type { RecordOf } from "../../journal/records.ts";
import type { Agent } from "../agent.ts";
import type { Crew } from "../crew.ts";
import type { HostEvent } from "../events.ts";
import type { Timing } from "../stopwatch.ts";
import { finishReason, messagesOf, modelAttributes, usageAttributes, waitAttributes } from "./attributes.ts";
import { isSwitchedOff, openTracer, problemWith } from "./exporter.ts";

interface OpenTurn {
  span: Span;
  /** By call id. */
  tools: Map<string, Span>;
  /** One span covers a request and all its retries. */
  chat?: { span: Span; usage: Usage; waits: Record<string, number> };
}

/** Traces a crew until the result is called, which sends what is left. */
export function traceCrew(crew: Crew): (() => Promise<void>) | undefined {
  const { env } = crew.setup.loaded.context;
  if (isSwitchedOff(env)) return undefined;
  const problem = problemWith(env);
  if (problem) return void crew.services.log(`No spans are sent: ${problem}.`);
  const { tracer, close } = openTracer(env, crew.services.log);
  const showsContent = env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT?.toLowerCase() === "true";
  const spans = new CrewSpans(tracer, showsContent);
  crew.events.on("event", (event) => {
    const agent = crew.agents.get(event.agent);
    if (agent) spans.apply(event, agent);
  });
  return close;
}

class CrewSpans {
  private readonly turns = new Map<string | undefined, OpenTurn>();

  constructor(
    private readonly tracer: Tracer,
    private readonly showsContent: boolean,
  ) {}

  apply(event: HostEvent, agent: Agent): void {
    if (event.type === "turn.started" || event.type === "turn.resumed") this.startTurn(agent, event);
    const turn = this.turns.get(agent.id);
    if (!turn) return;
    switch (event.type) {
      case "agent.activity": {
        const { callId, since } = event.activity;
        const call = agent.state.openCalls.find((open) => open.call.id === callId)?.call;
        if (call) this.toolSpan(turn, call.id, call.name, since);
        return;
      }
      case "time.spent":
        if (event.kind === "model" || event.kind === "compaction") this.chatOf(turn, agent, event);
        return;
      case "model.replied":
      case "model.failed":
      case "chain.compacted":
        this.settleChat(turn, agent, event);
        return;
      case "tool.ended":
        this.endTool(turn, agent, event);
        return;
      case "turn.ended":
        this.endTurn(turn, agent, event);
    }
  }

  private start(name: string, parent: Span | undefined, startTime: number, attributes: Attributes): Span {
    const operation = name.split(" ", 1)[0];
    return this.tracer.startSpan(
      name,
      {
        kind: operation === "chat" ? SpanKind.CLIENT : SpanKind.INTERNAL,
        startTime,
        attributes: { "gen_ai.operation.name": operation, ...attributes },
      },
      parent ? trace.setSpan(ROOT_CONTEXT, parent) : ROOT_CONTEXT,
    );
  }

  private startTurn({ id, state, model }: Agent, event: RecordOf<"turn.started" | "turn.resumed">): void {
    const { agentType, callId = "", label } = state.started;
    const span = this.start(`invoke_agent ${agentType}`, this.turns.get(parentOf(id))?.tools.get(callId), event.at, {
      ...modelAttributes(model.endpoint),
      "gen_ai.agent.name": agentType,
      "gen_ai.conversation.id": id,
      // A subagent's label is the model's own words.
      ...(isOfBatch(id) && !callId && { "runtime.batch.id": crewOf(id), "runtime.task.id": label }),
      ...(this.showsContent && "text" in event && { "gen_ai.input.messages": messagesOf("user", event.text) }),
    });
    this.turns.set(id, { span, tools: new Map() });
  }

  private endTurn({ span, tools, chat }: OpenTurn, { id }: Agent, { outcome, at }: RecordOf<"turn.ended">): void {
    this.turns.delete(id);
    if (this.showsContent && outcome.answer)
      span.setAttribute("gen_ai.output.messages", messagesOf("assistant", outcome.answer, "stop"));
    for (const open of [chat?.span, ...tools.values(), span]) if (open) end(open, at, outcome.error?.code);
  }

  private chatOf(
    turn: OpenTurn,
    { id, model: { endpoint } }: Agent,
    record: Timing & { at: number },
  ): NonNullable<OpenTurn["chat"]> {
    const at = Object.values(record.waits ?? {}).reduce((since, ms) => since - ms, record.at - record.durationMs);
    turn.chat ??= {
      span: this.start(`chat ${endpoint.model}`, turn.span, at, {
        ...modelAttributes(endpoint),
        "gen_ai.conversation.id": id,
        "gen_ai.request.stream": true,
      }),
      usage: NO_USAGE,
      waits: {},
    };
    return turn.chat;
  }

  private settleChat(
    turn: OpenTurn,
    agent: Agent,
    record: RecordOf<"model.replied" | "model.failed" | "chain.compacted">,
  ): void {
    const chat = this.chatOf(turn, agent, record);
    const { span, waits } = chat;
    chat.usage = addUsage(chat.usage, record.usage);
    for (const [cause, ms] of Object.entries(record.waits ?? {})) waits[cause] = (waits[cause] ?? 0) + ms;
    span.setAttributes({ ...usageAttributes(chat.usage), ...waitAttributes(waits) });
    if (record.type === "model.failed" && record.retryInMs !== undefined) {
      span.addEvent("retry", { "error.type": record.error.code }, record.at);
      return;
    }
    if (record.type === "model.replied") span.setAttribute("gen_ai.response.finish_reasons", [finishReason(record)]);
    if (record.type === "chain.compacted") span.setAttribute("runtime.compaction", true);
    turn.chat = undefined;
    end(span, record.at, record.type === "model.failed" ? record.error.code : undefined);
  }

  private toolSpan({ span: parent, tools }: OpenTurn, callId: string, tool: string, at: number): Span {
    const attributes = { "gen_ai.tool.name": tool, "gen_ai.tool.call.id": callId, "gen_ai.tool.type": "function" };
    const span = tools.get(callId) ?? this.start(`execute_tool ${tool}`, parent, at, attributes);
    tools.set(callId, span);
    return span;
  }

  private endTool(turn: OpenTurn, { state }: Agent, record: RecordOf<"tool.ended">): void {
    const { callId, tool, result, denial, waits = {}, at } = record;
    const span = this.toolSpan(turn, callId, tool, at).setAttributes(waitAttributes(waits));
    turn.tools.delete(callId);
    if (this.showsContent) {
      const reply = state.chain.findLast((message) => message.role === "assistant");
      const input = reply?.calls.find(({ id }) => id === callId)?.input;
      span.setAttributes({
        "gen_ai.tool.call.arguments": JSON.stringify(input),
        "gen_ai.tool.call.result": result.text,
      });
    }
    end(span, at, denial ? "denied" : result.isError ? "tool_failed" : undefined);
  }
}

/** An error is given by its code alone: its message may quote a prompt. */
function end(span: Span, at: number, errorType?: string): void {
  if (errorType) span.setAttribute("error.type", errorType).setStatus({ code: SpanStatusCode.ERROR });
  span.end(at);
}
