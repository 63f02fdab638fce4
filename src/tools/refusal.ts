import { Fault } from "../core/fault.ts";

/** Why a call did nothing, and what the model can do about it. */
export const refusal = (message: string, remedy: string): Fault => new Fault("tool_failed", message, { remedy });
