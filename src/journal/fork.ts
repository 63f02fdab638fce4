// Rewinding: a new session that holds a copy of an old one's records, up to one of its prompts.
import { closeSync, existsSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { Fault } from "../core/fault.ts";
import { randomId } from "../core/ids.ts";
import { plural } from "../core/text.ts";
import { journalFile } from "./format.ts";
import { scanJournal } from "./scan.ts";
import { noteSession, titleOf } from "./session-index.ts";

export async function promptsOf(home: string, id: string): Promise<string[]> {
  const prompts: string[] = [];
  if (!existsSync(journalFile(home, id))) return prompts;
  await scanJournal(journalFile(home, id), (record) => record.type === "turn.started" && prompts.push(record.text), {
    agents: (agent) => agent === id,
  });
  return prompts;
}

/** The fork stands just before prompt `number`, counted from 1, whose text is returned. The original is unchanged. */
export async function forkSession(home: string, id: string, number: number): Promise<{ id: string; prompt: string }> {
  const prompts = await promptsOf(home, id);
  const prompt = prompts[number - 1];
  if (prompt === undefined) {
    throw new Fault(
      "bad_usage",
      `${id} has ${plural(prompts.length, "prompt")}, counted from 1, and that is none of them.`,
      {
        remedy: "Leave out the number to list them.",
      },
    );
  }
  const forkId = `s-${randomId()}`;
  const draft = `${journalFile(home, forkId)}.tmp`;
  const fd = openSync(draft, "wx", 0o600);
  let project = "";
  let seen = 0;
  try {
    await scanJournal(journalFile(home, id), (record) => {
      if (record.type === "journal.opened") project = record.project;
      if (record.type === "turn.started" && record.agent === id && ++seen === number) return "stop";
      return writeFileSync(fd, `${JSON.stringify({ ...record, agent: forkId + record.agent.slice(id.length) })}\n`);
    });
    renameSync(draft, journalFile(home, forkId));
  } finally {
    closeSync(fd);
    rmSync(draft, { force: true });
  }
  noteSession(home, project, {
    id: forkId,
    title: titleOf(prompts[0] ?? ""),
    status: "rewound",
    updatedAt: Date.now(),
  });
  return { id: forkId, prompt };
}
