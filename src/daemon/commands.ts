// The commands that a host takes. Only the socket loads these schemas: in process, the types are enough.
import * as z from "zod";
import { BatchSpec } from "../batch/spec.ts";
import { isAgentId } from "../core/ids.ts";
import { Answer } from "../journal/records.ts";
import type { ClientContext } from "../settings/client-context.ts";

const id = z.string().refine(isAgentId, "not the id of a session, batch or agent");
const flags = z.record(z.string(), z.unknown());
const none = z.object({});

const context: z.ZodType<ClientContext> = z.object({
  project: z.string(),
  env: z.record(z.string(), z.string()),
  configFile: z.string().optional(),
  flags,
  isTrusting: z.boolean(),
  secrets: z.array(z.string()).optional(),
});

const order = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("prompt"), text: z.string() }),
  z.object({ kind: z.literal(["resume", "undo"]) }),
  z.object({ kind: z.literal("compact"), focus: z.string() }),
]);

export const COMMANDS = {
  // Every version must keep these three as they are, so that any client can name and stop any daemon.
  hello: none,
  status: none,
  stop: none,

  "session.open": z.object({ context, id: id.optional(), replay: z.string().optional(), canAnswer: z.boolean() }),
  "session.submit": z.object({ id, order, context: context.optional() }),
  "session.configure": z.object({ id, context: context.optional(), flags: flags.optional() }),
  "session.withdraw": z.object({ id }),
  "batch.start": z.object({ context, spec: BatchSpec, hearsEvents: z.boolean().optional() }),
  "batch.join": z.object({ id }),
  "batch.progress": z.object({ id }),
  "batch.activities": z.object({ id }),
  "batch.summary": z.object({ id }),
  "batch.pause": z.object({ id, isPaused: z.boolean() }),
  attach: z.object({ id, canAnswer: z.boolean() }),
  detach: z.object({ id }),
  "stop-answering": z.object({ id }),
  idle: z.object({ id }),
  send: z.object({ id, text: z.string() }),
  cancel: z.object({ id }),
  undo: z.object({ id, context }),
  "approvals.list": none,
  "approvals.answer": z.object({ id: z.string(), answer: Answer }),
};

export type CommandName = keyof typeof COMMANDS;
export type Params<Name extends CommandName> = z.infer<(typeof COMMANDS)[Name]>;
