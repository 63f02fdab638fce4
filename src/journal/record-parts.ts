// What the records of agents and of batches are both made of.
import * as z from "zod";
import type { FaultCode } from "../core/fault.ts";

export const StoredFault = z.object({
  code: z.custom<FaultCode>((code) => typeof code === "string"),
  message: z.string(),
  remedy: z.string(),
});

export const StoredUsage = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cachedTokens: z.number(),
  costUsd: z.number().nullable(),
});

/** A call that was not allowed, with the rules that would allow it, if any would. */
export const Denial = z.object({ tool: z.string(), summary: z.string(), rules: z.array(z.string()) });
export type Denial = z.infer<typeof Denial>;

/** Work that ended at the record's time: how long it ran, and the milliseconds before that spent waiting, by cause. */
export const timed = { durationMs: z.number(), waits: z.record(z.string(), z.number()).optional() };

export const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });
