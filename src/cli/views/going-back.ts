import { oneLine } from "../../core/text.ts";

export const promptLines = (prompts: readonly string[]): string[] =>
  prompts.map((prompt, at) => `${String(at + 1).padStart(3)}  ${oneLine(prompt, 100)}`);
