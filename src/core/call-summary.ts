import type { ToolCall } from "./messages.ts";
import { oneLine } from "./text.ts";

/** The argument that says most about a call, in order of preference. */
const TELLING_ARGUMENTS = ["command", "file_path", "pattern", "url", "description", "question", "name"];

/** A call as one short line for people, such as `Read(src/app.ts)`. */
export function callSummary({ name, input }: Pick<ToolCall, "name" | "input">, root?: string): string {
  const values = [...TELLING_ARGUMENTS.map((key) => input[key]), ...Object.values(input)];
  const subject = values.find((value) => typeof value === "string");
  if (subject === undefined) return name;
  return `${name}(${oneLine(root && subject.startsWith(`${root}/`) ? subject.slice(root.length + 1) : subject, 100)})`;
}
