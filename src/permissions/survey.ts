import { type Dirent, readdirSync, statSync } from "node:fs";
import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { isHidden } from "./judge-path.ts";
import { isEnvFile, isGoverningName } from "./protected-paths.ts";
import type { Workspace } from "./workspace.ts";

/** An entry that a command must treat with care. Nothing below a hidden folder is listed. */
export interface Finding {
  path: string;
  isFolder: boolean;
  isLink: boolean;
  /** It may not be read unasked. */
  isHidden: boolean;
  /** It may not be changed unasked. */
  isGuarded: boolean;
}

interface Listing {
  changedMs: number;
  findings: Finding[];
  folders: string[];
}

/** Past this, a folder is too large to vouch for. */
const MAX_FOLDERS = 200_000;
const SLICE_MS = 4;
/** File times are coarse, so a folder that changed this recently may change again under the same time. */
const SETTLE_MS = 2_000;

const listings = new WeakMap<Workspace, Map<string, Listing>>();

function findingOf(workspace: Workspace, path: string, entry: Dirent): Finding {
  const isFolder = entry.isDirectory();
  const marked = isFolder ? `${path}/` : path;
  return {
    path,
    isFolder,
    isLink: entry.isSymbolicLink(),
    isHidden: isHidden(workspace, marked),
    isGuarded:
      isGoverningName(entry.name) || isEnvFile(marked) || workspace.restriction(["Edit"], marked) !== undefined,
  };
}

/** A folder is listed again only when its entries have changed. One that cannot be listed counts as hidden. */
function listingOf(workspace: Workspace, folder: string, known: Map<string, Listing>): Listing {
  const listing: Listing = { changedMs: 0, findings: [], folders: [] };
  try {
    const changedMs = statSync(folder, { throwIfNoEntry: false })?.ctimeMs;
    if (changedMs === undefined) return listing;
    const before = known.get(folder);
    if (before?.changedMs === changedMs) return before;
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const finding = findingOf(workspace, `${folder === "/" ? "" : folder}/${entry.name}`, entry);
      if (finding.isHidden || finding.isGuarded || finding.isLink) listing.findings.push(finding);
      if (finding.isFolder && !finding.isHidden) listing.folders.push(finding.path);
    }
    if (Date.now() - changedMs > SETTLE_MS) known.set(folder, { ...listing, changedMs });
  } catch {
    listing.findings = [{ path: folder, isFolder: true, isLink: false, isHidden: true, isGuarded: true }];
  }
  return listing;
}

/** What needs care below a real folder, following no links. Undefined when there is too much to look through. */
export async function survey(
  workspace: Workspace,
  start: string,
  skips: (folderName: string) => boolean,
): Promise<Finding[] | undefined> {
  const known = listings.get(workspace) ?? new Map<string, Listing>();
  listings.set(workspace, known);
  const findings: Finding[] = [];
  const folders = [start];
  let sliceEnd = performance.now() + SLICE_MS;
  for (const folder of folders) {
    const listing = listingOf(workspace, folder, known);
    for (const finding of listing.findings) findings.push(finding);
    for (const next of listing.folders) if (!skips(basename(next))) folders.push(next);
    if (folders.length > MAX_FOLDERS) return undefined;
    if (performance.now() > sliceEnd) {
      await setImmediate();
      sliceEnd = performance.now() + SLICE_MS;
    }
  }
  return findings;
}
