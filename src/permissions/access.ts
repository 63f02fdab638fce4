/** What a tool call would do, as the gate judges it. Paths are absolute, with links not yet resolved. */
export type Access =
  | { kind: "read"; path: string }
  /** Lists or searches below a path. The tool leaves out whatever `Policy.hides`. */
  | { kind: "search"; path: string }
  | { kind: "write"; path: string }
  /** `mayMove`: it could leave the shell in another folder, which changes the meaning of the calls after it. */
  | { kind: "command"; command: string; cwd: string; mayMove?: boolean }
  | { kind: "task"; agentType: string }
  | { kind: "fetch"; url: string }
  /** An MCP or custom tool, judged by its name. `origin` has an MCP tool's names as its server spells them. */
  | { kind: "external"; isReadOnly: boolean; origin?: { server: string; tool: string; changesFiles: boolean } }
  /** Only a person can give its result, whatever the mode and the allow rules. */
  | { kind: "question" }
  /** Touches only the agent's own state: its todo list, its jobs. A rule may name the `subject`, such as a skill. */
  | { kind: "own"; subject?: string };

/** How a call runs once it may. */
export interface Clearance {
  /** It changes nothing, so it runs in the safe pool and may be repeated after a crash. */
  isSafe: boolean;
  /** A command that must go through `Policy.confine`. */
  isConfined: boolean;
}

export type Verdict =
  | ({ decision: "allow" } & Clearance)
  /** `rules` are the narrowest allow rules that would let it run unasked; none when it must be asked every time. */
  | ({ decision: "ask"; reason: string; rules: string[]; isGuarded?: boolean } & Clearance)
  | { decision: "deny"; reason: string };
