import { connectToAllHosts, unlessGone } from "../../client/connect.ts";
import { Fault } from "../../core/fault.ts";
import { stateFolder } from "../../core/home.ts";
import { plural } from "../../core/text.ts";
import type { Connection } from "../../daemon/connection.ts";
import type { Answer } from "../../journal/records.ts";
import type { QuestionGroup } from "../../orchestrator/calls/inbox.ts";
import { ASK_USER, askedIn } from "../../tools/ask-user-question.ts";
import { print, printJson } from "../output.ts";
import type { SharedFlags } from "../shared-flags.ts";

const MAX_NAMED_ASKERS = 3;

/** Equal questions are one group, whichever hosts they wait in. */
async function groupsOn(hosts: readonly Connection[]): Promise<QuestionGroup[]> {
  const lists = await Promise.all(hosts.map((host) => host.call("approvals.list", {}).catch(unlessGone)));
  const groups = new Map<string, QuestionGroup>();
  for (const group of lists.flat()) {
    const askers = [...(groups.get(group.id)?.askers ?? []), ...group.askers];
    groups.set(group.id, { ...group, askers, count: askers.length });
  }
  return [...groups.values()];
}

export async function listApprovals(flags: SharedFlags): Promise<void> {
  const groups = await groupsOn(await connectToAllHosts(stateFolder(process.env)));
  if (flags.json) return printJson(groups);
  if (groups.length === 0) return print("No questions are waiting.");
  print(groups.map(describe).join("\n\n"));
  print("\nAnswer with `runtime approve ID [--always]` or `runtime deny ID [REASON]`.");
}

function describe({ id, tool, count, askers, project, preview, reason, rules }: QuestionGroup): string {
  const names = askers.slice(0, MAX_NAMED_ASKERS).map(({ agent, label }) => label || agent);
  const who = `${names.join(", ")}${count > MAX_NAMED_ASKERS ? ", …" : ""}`;
  const hint = tool === ASK_USER ? `Give one reply for each question: runtime approve ${id} "REPLY"…` : reason;
  const details = [preview.trimEnd(), hint, rules.length > 0 ? `--always saves ${rules.join(", ")}` : ""];
  const heading = `${id}  ${plural(count, "agent")} (${who}) in ${project} want${count === 1 ? "s" : ""} ${tool}:`;
  return [heading, ...details.filter(Boolean)].join("\n").replaceAll("\n", "\n  ");
}

/** No reply to the model's questions is a slip, and so are words that it would never see. */
function checkReplies(group: QuestionGroup, given: number): void {
  const asked = askedIn(group).length;
  if (asked === 0 && given > 0) {
    throw new Fault("bad_usage", "This call takes no reply.", {
      remedy: "Approve it as it is, or deny it with a reason.",
    });
  }
  if (asked > 0 && (given === 0 || given > asked)) {
    throw new Fault("bad_usage", `The agent asks ${plural(asked, "question")}.`, {
      remedy: "Give one reply for each, in quotes.",
    });
  }
}

export async function answerApproval(id: string, answer: Answer, flags: SharedFlags): Promise<void> {
  const hosts = await connectToAllHosts(stateFolder(process.env));
  const group = (await groupsOn(hosts)).find((each) => [each, ...each.askers].some((named) => named.id === id));
  if (group && answer.decision !== "no") checkReplies(group, answer.replies?.length ?? 0);
  let answered = 0;
  for (const host of hosts) answered += (await host.call("approvals.answer", { id, answer })).answered;
  if (answered === 0) {
    throw new Fault("not_found", `No question ${id} is waiting.`, {
      remedy: "`runtime approvals` lists those that are.",
    });
  }
  if (flags.json) printJson({ answered });
  else print(`${answer.decision === "no" ? "Denied" : "Approved"} ${plural(answered, "call")}.`);
}
