// What the user has decided about a project. It lives in the state folder, where the project cannot write.
import { chmodSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { DataFileSync } from "lowdb/node";
import * as z from "zod";
import { Fault, messageOf } from "../core/fault.ts";
import { hashOf } from "../core/text.ts";
import { withClaim } from "../state/claims.ts";
import { ensureStateFolder, projectFolder } from "../state/folders.ts";
import { PARSING } from "./layer.ts";

const ProjectRecord = z.object({
  project: z.string(),
  /** Rules from "always" answers. */
  allow: z.array(z.string()),
  /** A hash of each thing that the project's files said when it was trusted. Null: it is not trusted. */
  trusted: z.array(z.string()).nullable(),
});
export type ProjectRecord = z.infer<typeof ProjectRecord>;

export const projectRecordFile = (home: string, project: string): string =>
  join(projectFolder(home, project), "trust.json");

const adapter = (file: string): DataFileSync<ProjectRecord | null> =>
  new DataFileSync(file, {
    // lowdb does not sync, so a power cut can leave an empty file. That grants nothing, which is safe.
    parse: (text) => (text.trim() ? ProjectRecord.parse(JSON.parse(text), PARSING) : null),
    stringify: (record) => `${JSON.stringify(record, null, 2)}\n`,
  });

export function readProjectRecord(home: string, project: string): ProjectRecord {
  const file = projectRecordFile(home, project);
  try {
    return (existsSync(file) && adapter(file).read()) || { project, allow: [], trusted: null };
  } catch (error) {
    const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new Fault("bad_settings", `Cannot read ${file}, this project's trust and saved rules: ${problem}.`, {
      remedy: "Correct the file, or delete it to start afresh.",
    });
  }
}

export async function updateProjectRecord(
  home: string,
  project: string,
  change: (record: ProjectRecord) => Partial<ProjectRecord>,
): Promise<void> {
  const file = projectRecordFile(home, project);
  ensureStateFolder(dirname(file));
  await withClaim(home, `trust-${hashOf(project).slice(0, 16)}`, () => {
    const record = readProjectRecord(home, project);
    adapter(file).write({ ...record, ...change(record) });
    // lowdb writes a new file each time, with the default mode.
    chmodSync(file, 0o600);
  });
}
