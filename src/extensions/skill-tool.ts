import { resolve } from "node:path";
import * as z from "zod";
import { crewOf } from "../core/ids.ts";
import { destinationOf, entryAt, isInside } from "../core/paths.ts";
import type { LoadedSettings } from "../settings/load.ts";
import { Path } from "../tools/caller-paths.ts";
import { refusal } from "../tools/refusal.ts";
import { type Caller, defineTool, type Tool } from "../tools/tool.ts";
import { attempt, readText } from "./files.ts";
import { ownCopy } from "./places.ts";
import { expand, invocationIn, type Skill } from "./skills.ts";

type Reader = Pick<Caller, "id" | "policy">;

function promptOf(skill: Skill, args: string, { id, policy }: Reader, project: string): string {
  // The sandbox hides a link that lies in the state folder, but not where it leads.
  const folder = destinationOf(ownCopy(skill.folder, policy));
  const where = { project: ownCopy(project, policy), sessionId: crewOf(id) };
  return expand(skill, args, { ...where, skill: entryAt(folder) && folder });
}

/** The prompt that a slash command stands for. Any other text, such as a path, comes back as it is. */
export function expandCommand(text: string, skills: readonly Skill[], reader: Reader, project: string): string {
  const invocation = invocationIn(text, skills);
  return invocation ? promptOf(invocation.skill, invocation.args, reader, project) : text;
}

/** Read would ask about a skill in the user's home, and a worktree may have no copy of one. */
function bundledFile({ folder }: Skill, name: string, { policy }: Reader): string | undefined {
  const top = destinationOf(folder);
  const path = resolve(top, name);
  const refuse = (_: string, reason: string): never => {
    throw refusal(`${name} was not read: ${reason}.`, "");
  };
  if (!isInside(top, destinationOf(path)) || !entryAt(path)) refuse(path, "the skill's folder holds no such file");
  const hides = (each: string): boolean => policy.hides(each);
  return attempt(path, refuse, () => readText(path, { folders: [top], hides }));
}

/** No tool when there is no skill for the model. */
export function skillTools(all: readonly Skill[], { context }: LoadedSettings): Tool[] {
  const skills = new Map(all.filter(({ isForModel }) => isForModel).map((skill) => [skill.name, skill]));
  if (skills.size === 0) return [];
  const tool = defineTool({
    name: "Skill",
    description: [
      "Load a skill: instructions for one kind of work. When one fits the job, load it before you start, and follow it. Skills:",
      ...[...skills.values()].map(({ name, description }) => `- ${name}: ${description}`),
    ].join("\n"),
    input: z.strictObject({
      skill: z.string(),
      args: z.string().optional(),
      file: Path.optional().describe("Read this file of the skill's folder instead"),
    }),
    access: ({ skill }) => ({ kind: "own", subject: skill }),
    run({ skill: name, args = "", file }, { caller }) {
      const skill = skills.get(name);
      if (!skill) throw refusal(`There is no skill "${name}".`, `Use one of: ${[...skills.keys()].join(", ")}.`);
      const text = file ? bundledFile(skill, file, caller) : promptOf(skill, args, caller, context.project);
      return { text: text ?? "" };
    },
  });
  return [tool];
}
