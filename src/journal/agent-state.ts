// An agent's state is a fold over its records. The same fold serves live work, resuming and every view.
import type { Message, Todo, ToolCall, ToolMessage } from "../core/messages.ts";
import type { FileChange, ToolResult } from "../core/tool-result.ts";
import { NO_USAGE, type Usage } from "../core/usage.ts";
import type { Answer, Denial, EventOf, JournalRecord, Outcome } from "./records.ts";

/** A call of the last reply, until every call of that reply has a result. */
export interface OpenCall {
  /** With the input that a hook gave it, if any. The chain keeps the model's own. */
  call: ToolCall;
  hook?: EventOf<"hook.decided">;
  /** Present once an unsafe call may have acted. */
  started?: { change?: FileChange; result?: ToolResult };
  answer?: Answer;
  subagentId?: string;
  result?: ToolMessage;
}

export interface TurnState {
  /** The prompt, then each steering message. */
  readonly requests: string[];
  /** Replies since it started, or since someone resumed it after it had ended. */
  steps: number;
  /** These three include its subagents, at any depth. */
  usage: Usage;
  subagents: number;
  readonly denials: Denial[];
  /** The final reply so far: the output limit may have cut it into pieces. */
  answer: string;
  /** How the latest reply ended. */
  finish?: EventOf<"model.replied">["finish"];
  cutReplies: number;
  outcome?: Outcome;
}

export interface AgentState {
  readonly id: string;
  readonly started: EventOf<"agent.started">;
  /** Only grows within an epoch, and each call in it is followed by its result, but for the open ones. */
  chain: Message[];
  epoch: number;
  /** The provider's count of the prompt and the first `messages` of the chain. */
  counted?: { tokens: number; messages: number };
  openCalls: OpenCall[];
  /** Steering that the model has not yet seen. */
  readonly inbox: string[];
  /** The runtime's latest word on the folder, the date and the project's instructions. */
  note?: string;
  todos: Todo[];
  cwd: string;
  readonly seenFiles: Map<string, string>;
  turn?: TurnState;
  /** Over its whole life. */
  replyCount: number;
  childCount: number;
  /** Over its whole life, subagents included. */
  usage: Usage;
}

export function initialState(id: string, started: EventOf<"agent.started">, parent?: AgentState): AgentState {
  const shared = started.sharedMessages === undefined ? undefined : parent;
  return {
    id,
    started,
    chain: shared?.chain.slice(0, started.sharedMessages) ?? [],
    epoch: shared?.epoch ?? 0,
    openCalls: [],
    inbox: [],
    note: shared?.note,
    todos: [],
    cwd: started.root,
    seenFiles: new Map(shared?.seenFiles),
    replyCount: 0,
    childCount: 0,
    usage: NO_USAGE,
  };
}

export const openCall = (state: AgentState, callId: string | undefined): OpenCall | undefined =>
  state.openCalls.find(({ call }) => call.id === callId);

/** Changes `state` in place: copying a long chain at every record would make each step slower than the last. */
export function applyRecord(state: AgentState, record: JournalRecord): void {
  const { turn } = state;
  const open = "callId" in record ? openCall(state, record.callId) : undefined;
  switch (record.type) {
    case "turn.started":
      state.note = record.note ?? state.note;
      state.chain.push({ role: "user", text: record.note ? `${record.text}\n\n${record.note}` : record.text });
      state.turn = {
        requests: [record.text],
        steps: 0,
        usage: NO_USAGE,
        subagents: 0,
        denials: [],
        answer: "",
        cutReplies: 0,
      };
      break;
    case "turn.resumed":
      if (turn?.outcome) Object.assign(turn, { outcome: undefined, steps: 0, cutReplies: 0 });
      break;
    case "turn.ended":
      if (turn) turn.outcome = record.outcome;
      break;
    case "steer.queued":
      state.inbox.push(record.text);
      break;
    case "steer.delivered": {
      const text = state.inbox.shift() ?? "";
      state.chain.push({ role: "user", text });
      turn?.requests.push(text);
      break;
    }
    case "note.added":
      state.chain.push({ role: "user", text: record.text });
      break;
    case "model.replied":
      applyReply(state, record);
      break;
    case "call.forwarded":
      if (open) open.call = { ...open.call, name: record.tool, input: record.input };
      break;
    case "hook.decided":
      if (open) Object.assign(open, { hook: record, call: { ...open.call, input: record.input ?? open.call.input } });
      break;
    case "tool.started":
      if (open) open.started = { change: record.change };
      break;
    case "tool.ran":
      if (open?.started) open.started.result = record.result;
      break;
    case "approval.answered":
      if (open) open.answer = record.answer;
      break;
    case "tool.ended":
      if (open) applyResult(state, open, record);
      break;
    case "chain.compacted":
      state.chain = [
        { role: "user", text: record.text },
        ...state.chain.slice(state.chain.length - record.keptMessages),
      ];
      state.epoch++;
      state.counted = undefined;
      break;
  }
}

function applyReply(state: AgentState, { message, finish, usage }: EventOf<"model.replied">): void {
  state.chain.push(message);
  state.replyCount++;
  state.counted = { tokens: usage.inputTokens + usage.outputTokens, messages: state.chain.length };
  state.openCalls = message.calls.map((call) => ({ call }));
  const { turn } = state;
  if (!turn) return;
  turn.steps++;
  turn.answer = message.calls.length > 0 ? "" : (turn.finish === "length" ? turn.answer : "") + message.text;
  turn.cutReplies = finish === "length" ? turn.cutReplies + 1 : 0;
  turn.finish = finish;
}

function applyResult(state: AgentState, open: OpenCall, { callId, result }: EventOf<"tool.ended">): void {
  const { text, isError, images, effects } = result;
  open.result = { role: "tool", callId, text, isError, images };
  if (effects?.seen) state.seenFiles.set(effects.seen.path, effects.seen.hash);
  state.cwd = effects?.cwd ?? state.cwd;
  state.todos = effects?.todos ?? state.todos;
  // Results are recorded as they come, and join the chain together, in call order.
  if (state.openCalls.some(({ result }) => !result)) return;
  for (const { result } of state.openCalls) if (result) state.chain.push(result);
  state.openCalls = [];
}
