// The journal's stored format. Changing what an existing record means needs a new FORMAT_VERSION and a migration.
import * as z from "zod";
import { AssistantMessage } from "../core/messages.ts";
import { FileChange, ToolResult } from "../core/tool-result.ts";
import { BATCH_EVENTS } from "./batch-records.ts";
import { Denial, event, StoredFault, StoredUsage, timed } from "./record-parts.ts";

export { Denial, StoredFault, StoredUsage };

/** How a turn ended. Any but `done` can be resumed from its last step. */
export const Outcome = z.object({
  status: z.enum(["done", "failed", "stopped", "interrupted"]),
  /** Only ever the model's own words. */
  answer: z.string(),
  error: StoredFault.optional(),
});
export type Outcome = z.infer<typeof Outcome>;

export const Answer = z.object({
  decision: z.enum(["once", "always", "no"]),
  reason: z.string().optional(),
  /** To AskUserQuestion: for each question, words or the numbers of options. */
  replies: z.array(z.string()).optional(),
});
export type Answer = z.infer<typeof Answer>;

export const JournalEvent = z.discriminatedUnion("type", [
  event("journal.opened", { format: z.number(), project: z.string() }),
  event("agent.started", {
    agentType: z.string(),
    /** A subagent's description, or a task's id. */
    label: z.string(),
    root: z.string(),
    /** The Task call of its parent that it answers. */
    callId: z.string().optional(),
    /** Its chain starts with this many of its parent's messages, which are not stored again. */
    sharedMessages: z.number().optional(),
  }),
  /** `note` follows the text, and is the runtime's: the folder, the date, the project's instructions. */
  event("turn.started", { text: z.string(), note: z.string().optional() }),
  event("turn.resumed", {}),
  event("turn.ended", { outcome: Outcome }),
  /** With `isNote`, the words are the runtime's, and no view shows them as the user's. */
  event("steer.queued", { text: z.string(), isNote: z.boolean().optional() }),
  /** The oldest queued message joins the chain. */
  event("steer.delivered", {}),
  /** The runtime says something to the model. */
  event("note.added", { text: z.string() }),
  /** Only under a budget: what the request counts as if the host dies before it ends. */
  event("model.requested", { usage: StoredUsage }),
  event("model.replied", {
    message: AssistantMessage,
    model: z.string(),
    finish: z.enum(["complete", "length", "refusal"]),
    usage: StoredUsage,
    ...timed,
  }),
  event("model.failed", { error: StoredFault, retryInMs: z.number().optional(), usage: StoredUsage, ...timed }),
  /** The call only stands for this one, which is judged and run in its place. */
  event("call.forwarded", { callId: z.string(), tool: z.string(), input: z.record(z.string(), z.unknown()) }),
  /** What the PreToolUse hooks said of a call, so that they are asked once. `input` replaces the model's. */
  event("hook.decided", {
    callId: z.string(),
    decision: z.enum(["allow", "ask", "block"]).optional(),
    reason: z.string().optional(),
    input: z.record(z.string(), z.unknown()).optional(),
    context: z.string().optional(),
  }),
  /** Synced before an unsafe call acts. */
  event("tool.started", { callId: z.string(), tool: z.string(), change: FileChange.optional() }),
  /** The result of an unsafe call as it stands before its PostToolUse hooks. */
  event("tool.ran", { callId: z.string(), result: ToolResult }),
  event("tool.ended", {
    callId: z.string(),
    tool: z.string(),
    result: ToolResult,
    denial: Denial.optional(),
    ...timed,
  }),
  event("approval.requested", {
    id: z.string(),
    /** Shared by equal questions. */
    group: z.string(),
    callId: z.string(),
    tool: z.string(),
    input: z.record(z.string(), z.unknown()),
    /** The exact command or diff. */
    preview: z.string(),
    reason: z.string(),
    /** What "always" saves. */
    rules: z.array(z.string()),
  }),
  event("approval.answered", { id: z.string(), callId: z.string(), answer: Answer }),
  /** The chain becomes `text`, followed by its own last `keptMessages`. */
  event("chain.compacted", {
    text: z.string(),
    keptMessages: z.number(),
    tokensBefore: z.number(),
    usage: StoredUsage,
    ...timed,
  }),
  /** A wait, or work of that `kind`, that has no other record: a hook, or whatever was cut short. */
  event("time.spent", { kind: z.string(), ...timed }),
  ...BATCH_EVENTS,
]);
export type JournalEvent = z.infer<typeof JournalEvent>;

/** An event with whose it is (an agent's id, or a batch's) and when, in epoch milliseconds. */
export type JournalRecord = JournalEvent & { agent: string; at: number };

export type EventOf<Type extends JournalEvent["type"]> = Extract<JournalEvent, { type: Type }>;
export type RecordOf<Type extends JournalEvent["type"]> = Extract<JournalRecord, { type: Type }>;

const Envelope = z.object({ agent: z.string(), at: z.number() });

export function parseRecord(value: unknown): JournalRecord {
  return Object.assign(Envelope.parse(value), JournalEvent.parse(value));
}
