// What comes next in a turn. It follows from the agent's state alone, so it is the same after a restart.
import type { Position } from "../../agent/host.ts";
import { Fault } from "../../core/fault.ts";
import { plural } from "../../core/text.ts";
import type { AgentState } from "../../journal/agent-state.ts";
import type { Agent } from "../agent.ts";

const MAX_CUT_REPLIES = 3;
const GO_ON = "Your reply reached the output limit. Go on from exactly where it stopped.";

/** The model had the last word, and nobody has anything more to say to it. */
export const isAnswered = ({ chain, openCalls, inbox }: AgentState): boolean =>
  chain.at(-1)?.role === "assistant" && openCalls.length === 0 && inbox.length === 0;

/** For "model", it first adds to the chain what the model has yet to be told. Throws when the turn cannot go on. */
export function advance(agent: Agent): Extract<Position, "tools" | "model" | "end"> {
  const { state, crew, profile } = agent;
  const { turn } = state;
  if (state.openCalls.length > 0) return "tools";
  if (isAnswered(state)) {
    if (turn?.finish === "refusal") throw refused(turn.answer);
    if (turn?.finish !== "length") return "end";
    if (turn.cutReplies > MAX_CUT_REPLIES) throw cutOff();
    agent.record({ type: "note.added", text: GO_ON });
  }
  const maxSteps = Math.min(crew.setup.settings.limits.maxSteps, profile.type.maxSteps ?? Infinity);
  if ((turn?.steps ?? 0) >= maxSteps) throw outOfSteps(maxSteps);
  agent.deliverSteering();
  return "model";
}

const outOfSteps = (maxSteps: number): Fault =>
  new Fault("step_limit", `Stopped at the limit of ${plural(maxSteps, "step")} (limits.maxSteps).`, {
    remedy: "Resume to allow as many again, or raise --max-steps.",
  });

const refused = (text: string): Fault =>
  new Fault("model_rejected", `The provider refused to answer${text ? `: ${text}` : "."}`, {
    remedy: "Reword the request, or use another model.",
  });

const cutOff = (): Fault =>
  new Fault("model_rejected", `The model's answer reached the output limit ${MAX_CUT_REPLIES + 1} times in a row.`, {
    remedy: "Raise maxOutputTokens, or ask for less at a time.",
  });
