import type { Token } from "../shell/args.ts";

/** Runs a harmless program in the command's folder. Undefined unless it ends well, soon, and with all its output. */
export type Probe = (argv: readonly string[], stdin?: string) => Promise<string | undefined>;

/** What a command that changes nothing would look at. Relative paths start at its folder. */
export interface Reading {
  /** Paths whose names, sizes and times it shows. */
  names?: string[];
  /** Paths whose content it shows. */
  contents?: string[];
  /** It reads all that lies below the folders among `contents`. */
  walk?: { followsLinks: boolean; skipsFolder?(name: string): boolean; skipsFile?(name: string): boolean };
  /** Asks the program itself which further files it would show. Undefined when it cannot tell. */
  list?(probe: Probe): Promise<string[] | undefined>;
  /** It reads through git, so the sandbox cannot hide anything from it. */
  isGit?: boolean;
  /** It runs git inside the repositories that lie below this folder, too. */
  entersRepositoriesIn?: string;
}

/** Undefined when the command may do more than read. */
export type Reader = (tokens: readonly Token[], cwd: string) => Reading | undefined;

export const valuesIn = (tokens: readonly Token[]): string[] => tokens.map((token) => token.value);
