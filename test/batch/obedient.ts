import { calls, says } from "../support/model-server.ts";

/**
 * A scripted model whose script is the prompt. Each line `$ command` or `Tool {json}` is one step, and `say text` the
 * answer. After a failed check it takes the steps that follow a line `else`.
 */
export function obedient({ prompt, messages }) {
  const feedback = messages.findLastIndex(({ role, text }) => role === "user" && /^The (check|answer)/.test(text));
  const part = prompt.split("\n\n")[0].split("\nelse\n")[feedback < 0 ? 0 : 1] ?? "";
  const lines = part.split("\n");
  const steps = lines.filter((line) => /^(\$ |[A-Z]\w+ \{)/.test(line));
  const step = steps[messages.slice(feedback + 1).filter(({ role }) => role === "assistant").length];
  if (step === undefined) return says(lines.find((line) => line.startsWith("say "))?.slice(4) ?? "Done.");
  const [tool, rest] = [step.slice(0, step.indexOf(" ")), step.slice(step.indexOf(" ") + 1)];
  return tool === "$" ? calls("Bash", { command: rest }) : calls(tool, rest);
}

export const write = (file_path: string, content: string) => `Write ${JSON.stringify({ file_path, content })}`;

export const jsonl = (tasks: object[]) => tasks.map((task) => `${JSON.stringify(task)}\n`).join("");
