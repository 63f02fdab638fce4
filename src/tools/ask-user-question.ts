import * as z from "zod";
import { defineTool } from "./tool.ts";

// Not strict: models that know this tool add a `header`.
const Question = z.object({
  question: z.string().min(1),
  options: z.array(z.object({ label: z.string(), description: z.string().optional() })).optional(),
  multiSelect: z.boolean().optional(),
});
export type UserQuestion = z.infer<typeof Question>;

export const ASK_USER = "AskUserQuestion";

/** What a question in the inbox asks in the model's own words: nothing, when it is for an approval. */
export const askedIn = ({ tool, input }: { tool: string; input: Record<string, unknown> }): UserQuestion[] =>
  // The gate has checked their shape.
  tool === ASK_USER ? (input.questions as UserQuestion[]) : [];

export function describeQuestion({ question, options = [], multiSelect }: UserQuestion): string {
  const lines = options.map(
    ({ label, description }, at) => `  ${at + 1}. ${label}${description ? `: ${description}` : ""}`,
  );
  return [question + (multiSelect ? " (one or more)" : ""), ...lines].join("\n");
}

/** A reply that is only the numbers of options stands for their labels, unless it is a label itself. */
function meaningOf(reply: string, { options = [] }: UserQuestion): string {
  if (options.some(({ label }) => label === reply)) return reply;
  const labels = reply
    .split(/[\s,]+/)
    .map((word) => (/^\d+$/.test(word) ? options[Number(word) - 1]?.label : undefined));
  return labels.includes(undefined) ? reply : labels.join(", ");
}

export const askUserQuestion = defineTool({
  name: ASK_USER,
  description: "Ask the user what only they can decide. They pick an option or write their own answer.",
  input: z.object({ questions: z.array(Question).min(1).max(4) }),
  access: () => ({ kind: "question" }),
  preview: ({ questions }) => questions.map(describeQuestion).join("\n"),
  run({ questions }, { replies = [] }) {
    const answers = questions.map((asked, at) => meaningOf(replies[at]?.trim() ?? "", asked) || "(no answer)");
    return {
      text: questions.map(({ question }, at) => `${question}\nThe user: ${answers[at]}`).join("\n\n"),
      display: { summary: answers.join("; ") },
    };
  },
});
