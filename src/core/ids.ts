import { randomBytes } from "node:crypto";

export const randomId = (): string => randomBytes(5).toString("hex");

// A session is `s-…` and a batch `b-…`. Their agents add `.1`, `.2` at each level, so an id names its own journal.

export const crewOf = (id: string): string => id.split(".", 1)[0] ?? id;

export const parentOf = (id: string): string | undefined =>
  id.includes(".") ? id.slice(0, id.lastIndexOf(".")) : undefined;

/** Whether `id` is `ancestor` or lies below it. */
export const isWithin = (id: string, ancestor: string): boolean => id === ancestor || id.startsWith(`${ancestor}.`);

export const isAgentId = (text: string): boolean => /^[sb]-[0-9a-f]+(\.\d+)*$/.test(text);

export const isSessionId = (id: string): boolean => id.startsWith("s-") && id === crewOf(id);

/** Whether `id` names a batch, or any agent below one. */
export const isOfBatch = (id: string): boolean => id.startsWith("b-");
