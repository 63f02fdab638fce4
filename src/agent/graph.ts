import { AsyncLocalStorage } from "node:async_hooks";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
// The main entry turns on AsyncLocalStorage, which slows every promise on Node 20 and 22. Only `review` needs it.
import {
  Annotation,
  END,
  interrupt,
  type LangGraphRunnableConfig,
  MemorySaver,
  START,
  StateGraph,
} from "@langchain/langgraph/web";
import type { Position } from "./host.ts";

/** The work of one agent's nodes. */
export interface Steps {
  /** Asks the model for a reply, and hands it in. */
  think(): Promise<void>;
  summarize(): Promise<void>;
  act(): Promise<Position>;
}

/** A checkpoint holds a position, never the chain: that is the journal's. */
const State = Annotation.Root({ position: Annotation<Position>() });
type State = typeof State.State;

const stepsOf = (config: LangGraphRunnableConfig): Steps => config.configurable?.steps;

/** The common path is this one node: the graph's own cost is by the node. */
async function step({ position }: State, config: LangGraphRunnableConfig): Promise<State> {
  const steps = stepsOf(config);
  if (position === "model") await steps.think();
  return { position: await steps.act() };
}

async function compact(_: State, config: LangGraphRunnableConfig): Promise<State> {
  const steps = stepsOf(config);
  await steps.summarize();
  return { position: await steps.act() };
}

/** Runs twice, once to interrupt and once on resuming, so it must do nothing else. */
function review(_: State, config: LangGraphRunnableConfig): State {
  AsyncLocalStorageProviderSingleton.initializeGlobalInstance(new AsyncLocalStorage());
  const position = AsyncLocalStorageProviderSingleton.runWithConfig(config, () =>
    interrupt<string, Position>("review"),
  );
  return { position };
}

const NODE_FOR = { model: "step", tools: "step", review: "review", compact: "compact", end: END } as const;
const route = ({ position }: State): (typeof NODE_FOR)[Position] => NODE_FOR[position];

export const checkpoints = new MemorySaver();

/** One graph serves every agent on the thread: sessions, subagents and batch tasks alike. */
export const graph = new StateGraph(State)
  .addNode("step", step)
  .addNode("review", review)
  .addNode("compact", compact)
  .addConditionalEdges(START, route)
  .addConditionalEdges("step", route)
  .addConditionalEdges("review", route)
  .addConditionalEdges("compact", route)
  .compile({ checkpointer: checkpoints });
