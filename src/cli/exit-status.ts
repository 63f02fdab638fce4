import { type FaultCode, USAGE_CODES } from "../core/fault.ts";
import type { TurnResult } from "../orchestrator/events.ts";

export const INTERRUPTED_STATUS = 130;

export const statusForCode = (code: FaultCode | undefined): number =>
  USAGE_CODES.some((usage) => usage === code) ? 2 : 1;

export function statusForResult({ status, errorCode }: TurnResult): number {
  if (status === "done") return 0;
  return status === "interrupted" ? INTERRUPTED_STATUS : statusForCode(errorCode);
}
