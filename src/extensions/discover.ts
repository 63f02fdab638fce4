// What the user's and the project's Markdown files add to a session or a batch.
import { join } from "node:path";
import { type AgentType, builtInAgentTypes } from "../agent/agent-types.ts";
import { below } from "../core/paths.ts";
import { oneLine } from "../core/text.ts";
import type { LoadedSettings } from "../settings/load.ts";
import { agentTypeOf } from "./agent-file.ts";
import { attempt, type Fence, leftOut, markdownBelow, type Report, readText } from "./files.ts";
import { FrontMatter } from "./front-matter.ts";
import { type Instructions, userInstructions } from "./instructions.ts";
import { fenceAround, foldersDownTo, type Sight } from "./places.ts";
import { type Skill, skillOf } from "./skills.ts";

/** The descriptions of one kind go in every request, and share this much. */
const LISTING_CHARS = 40_000;
const DESCRIPTION_CHARS = { min: 80, max: 1536 };
const MAX_NOTICES = 20;

/** Plain data, so that two readings can be compared. */
export interface Extensions {
  instructions: Instructions;
  agentTypes: AgentType[];
  /** Slash commands too. */
  skills: Skill[];
  notices: string[];
}

/** A folder such as `.claude`. */
interface Source {
  folder: string;
  fence?: Fence;
}

/** The first of each name, with descriptions cut to their share. */
function listed<T extends { name: string; description: string }>(all: readonly T[]): T[] {
  const byName = new Map<string, T>();
  for (const item of all) if (!byName.has(item.name)) byName.set(item.name, item);
  const share = Math.floor(LISTING_CHARS / byName.size);
  const maxChars = Math.max(DESCRIPTION_CHARS.min, Math.min(DESCRIPTION_CHARS.max, share));
  return [...byName.values()].map((item) => ({ ...item, description: oneLine(item.description, maxChars) }));
}

/** Never throws: a file that cannot be used is named in `notices`. */
export function discover(loaded: LoadedSettings, sight: Sight): Extensions {
  const { project, env } = loaded.context;
  const problems = new Set<string>();
  const nameOf = (path: string): string => below(project, path) || path;
  const report: Report = (path, reason) => problems.add(leftOut(nameOf(path), reason));

  const inHome = [".claude", ".agents"].flatMap((name) => (env.HOME ? join(env.HOME, name) : []));
  const own: Source[] = [loaded.home, ...inHome].map((folder) => ({ folder }));
  const projects: Source[] = foldersDownTo(project, project)
    .reverse()
    .flatMap((folder) => {
      const fence = fenceAround(folder, loaded, sight);
      return [".runtime", ".claude", ".agents"].map((name) => ({ folder: join(folder, name), fence }));
    })
    .filter(({ folder }) => !own.some((source) => source.folder === folder));

  function read<T>(sources: Source[], kind: string, parse: (top: string, path: string, file: FrontMatter) => T): T[] {
    return sources.flatMap(({ folder, fence }) => {
      if (folder.endsWith("/.agents") && kind !== "skills") return [];
      const top = join(folder, kind);
      return markdownBelow(top, fence, report, kind === "skills" ? "SKILL.md" : undefined).flatMap((path) => {
        const item = attempt(path, report, () => {
          const file = new FrontMatter(readText(path, fence));
          if (file.has("hooks")) problems.add(`The hooks in ${nameOf(path)} do not run: only those in settings do.`);
          return parse(top, path, file);
        });
        return item === undefined ? [] : [item];
      });
    });
  }

  const usersTypes = read(own, "agents", (_, path, file) => agentTypeOf(path, file));
  const builtIn = builtInAgentTypes();
  const taken = new Set(loaded.isTrusted ? [] : [...usersTypes, ...builtIn].map(({ name }) => name));
  const projectsTypes = read(projects, "agents", (_, path, file) => {
    const type = agentTypeOf(path, file);
    // The type that it replaces may have fewer tools, and a rule may allow it by name.
    if (taken.has(type.name)) throw new Error(`only a trusted project may replace the agent type "${type.name}"`);
    return type;
  });
  const skills = [own, projects].flatMap((sources) =>
    (["skill", "command"] as const).flatMap((kind) =>
      read(sources, `${kind}s`, (top, path, file) => skillOf(kind, top, path, file)),
    ),
  );
  const instructions = userInstructions(loaded);
  const more = problems.size - MAX_NOTICES;
  return {
    instructions,
    agentTypes: listed([...projectsTypes, ...usersTypes, ...builtIn]),
    skills: listed(skills),
    notices: [
      ...instructions.notices,
      ...[...problems].slice(0, MAX_NOTICES),
      ...(more > 0 ? [`${more} more agent, skill or command files have problems.`] : []),
    ],
  };
}
