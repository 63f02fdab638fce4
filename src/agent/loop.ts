import { Command, isInterrupted } from "@langchain/langgraph/web";
import type { Message } from "../core/messages.ts";
import type { ModelClient } from "../model/client.ts";
import { createModelClient } from "../model/create-client.ts";
import { replayClient } from "../model/replay.ts";
import { checkpoints, graph, type Steps } from "./graph.ts";
import type { AgentHost, Briefing } from "./host.ts";

let runCount = 0;

/** Runs an agent until its host says "end". An abort stops the request in flight; the host stops the rest. */
export async function runLoop(host: AgentHost, briefing: Briefing, signal: AbortSignal): Promise<void> {
  const model = briefing.recorded ? replayClient(briefing.recorded) : await createModelClient(briefing.endpoint);
  const threadId = String(++runCount);
  // The graph gets no signal: it would return at once, with its node still running.
  const config = {
    configurable: { thread_id: threadId, steps: stepsFor(host, model, briefing, signal) },
    recursionLimit: Number.MAX_SAFE_INTEGER,
    durability: "exit",
  } as const;
  try {
    let state = await graph.invoke({ start: briefing.position }, config);
    while (isInterrupted(state)) state = await graph.invoke(new Command({ resume: await host.ask() }), config);
  } finally {
    await checkpoints.deleteThread(threadId);
  }
}

function stepsFor(
  host: AgentHost,
  model: ModelClient,
  { prompt, acceptsImages }: Briefing,
  signal: AbortSignal,
): Steps {
  const messages: Message[] = [];
  const onDelta = host.stream?.bind(host);
  return {
    async think() {
      const admission = await host.admit();
      if (!admission) return;
      const { epoch, from, maxOutputTokens } = admission;
      messages.length = from;
      for (const message of admission.messages) messages.push(message);
      host.settle(
        await model.complete({ prompt, messages, epoch, maxOutputTokens, acceptsImages }, { signal, onDelta }),
      );
    },
    async summarize() {
      const request = await host.admitSummary();
      if (request) host.settle(await model.complete(request, { signal }));
    },
    act: () => host.act(),
  };
}
