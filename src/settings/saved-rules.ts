import { updateProjectRecord } from "./project-record.ts";

/** Keeps the rules of an "always" answer for this project. `loadSettings` includes them from then on. */
export const saveAllowRules = (home: string, project: string, rules: string[]): Promise<void> =>
  updateProjectRecord(home, project, ({ allow }) => ({ allow: [...new Set([...allow, ...rules])] }));
