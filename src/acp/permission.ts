import type { PermissionOption, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Answer } from "../journal/records.ts";
import type { Question } from "../orchestrator/calls/gate.ts";
import { askedIn, describeQuestion } from "../tools/ask-user-question.ts";
import { fenced } from "./tool-content.ts";

/** Resolves with the id of the option that was picked. */
export type Choose = (
  options: PermissionOption[],
  shown?: Pick<ToolCallUpdate, "title" | "content">,
) => Promise<string>;

export async function askPermission({ rules }: Question, choose: Choose): Promise<Answer> {
  const always: PermissionOption = {
    optionId: "always",
    name: `Always allow ${rules.join(", ")}`,
    kind: "allow_always",
  };
  const picked = await choose([
    { optionId: "once", name: "Allow", kind: "allow_once" },
    ...(rules.length > 0 ? [always] : []),
    { optionId: "no", name: "Deny", kind: "reject_once" },
  ]);
  return { decision: picked === "once" || picked === "always" ? picked : "no" };
}

const IN_CHAT = "they will answer in their next message. Put the question in your reply, and end your turn.";

/** The model's own questions, one at a time. A permission request has only buttons, so words go through the thread. */
export async function askQuestions(question: Question, choose: Choose): Promise<Answer> {
  const replies = [];
  for (const asked of askedIn(question)) {
    const labels = asked.options?.map(({ label }) => label) ?? [];
    if (labels.length === 0) return { decision: "no", reason: IN_CHAT };
    const picked = await choose(
      [
        ...labels.map((name, at): PermissionOption => ({ optionId: String(at), name, kind: "allow_once" })),
        { optionId: "no", name: "Answer in my own words", kind: "reject_once" },
      ],
      { title: asked.question, content: [fenced(describeQuestion(asked))] },
    );
    const label = labels[Number.parseInt(picked, 10)];
    if (label === undefined) return { decision: "no", reason: IN_CHAT };
    replies.push(label);
  }
  return { decision: "once", replies };
}
