import type { Mode } from "../settings/schema.ts";

/** Each mode in a few words, for whoever picks one from a list. */
export const MODE_SUMMARIES: Record<Mode, string> = {
  ask: "reading the project is free, the rest asks",
  edits: "edits inside the project are free too",
  plan: "nothing changes",
  auto: "edits are free, and commands run unasked in the sandbox",
  bypass: "nothing asks and there is no sandbox, but deny rules hold",
};
