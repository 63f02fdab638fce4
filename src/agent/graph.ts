import { Runnable, type RunnableConfig } from "@langchain/core/runnables";
// The main entry turns on AsyncLocalStorage, which slows every promise on Node 20 and 22.
import { Annotation, Command, END, interrupt, MemorySaver, START, StateGraph } from "@langchain/langgraph/web";
import type { Position } from "./host.ts";
import { withConfig } from "./isolation.ts";

/** The work of one agent's nodes. */
export interface Steps {
  /** Asks the model for a reply, and hands it in. */
  think(): Promise<void>;
  summarize(): Promise<void>;
  act(): Promise<Position>;
}

/** A checkpoint holds a position, never the chain: that is the journal's. */
const State = Annotation.Root({ start: Annotation<Position>() });

const nodeFor = (position: Position): Exclude<Position, "end"> | typeof END => (position === "end" ? END : position);

/** A node that names the next. A plain function would be wrapped in tracing that costs a third of each step. */
class Node extends Runnable<typeof State.State, Command> {
  lc_namespace = ["runtime"];

  constructor(private readonly work: (steps: Steps, config: RunnableConfig) => Promise<Position> | Position) {
    super();
  }

  async invoke(_state: unknown, config: RunnableConfig = {}): Promise<Command> {
    return new Command({ goto: nodeFor(await this.work(config.configurable?.steps, config)) });
  }
}

/** Runs twice, once to interrupt and once on resuming, so it must do nothing else. */
function review(_steps: Steps, config: RunnableConfig): Position {
  return withConfig(config, () => interrupt<string, Position>("review"));
}

const anywhere = { ends: ["model", "tools", "review", "compact", END] };

export const checkpoints = new MemorySaver();

/** One graph serves every agent on the thread. Its cost is by the node, so a whole ordinary step is just `model`. */
export const graph = new StateGraph(State)
  .addNode("model", new Node((steps) => steps.think().then(steps.act)), anywhere)
  .addNode("tools", new Node((steps) => steps.act()), anywhere)
  .addNode("review", new Node(review), anywhere)
  .addNode("compact", new Node((steps) => steps.summarize().then(steps.act)), anywhere)
  .addConditionalEdges(START, ({ start }) => nodeFor(start))
  .compile({ checkpointer: checkpoints });
