import { inJson } from "../core/json.ts";
import { maskedText } from "../core/text.ts";
import type { JournalRecord } from "../journal/records.ts";

/** The record and its JSON with no provider key in them, so that neither disk, client nor model gets one. */
export function maskKeys(record: JournalRecord, keys: readonly string[]): { record: JournalRecord; json: string } {
  if (record.type === "tool.started" && record.change?.reverse) {
    const removed = Buffer.from(record.change.reverse.base64, "base64");
    // Masked bytes would be wrong to put back, so this change cannot be undone.
    if (keys.some((key) => removed.includes(key))) record.change = { ...record.change, reverse: undefined };
  }
  const json = JSON.stringify(record);
  const masked = maskedText(json, keys.map(inJson));
  return masked === json ? { record, json } : { record: JSON.parse(masked), json: masked };
}
