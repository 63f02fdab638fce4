import { Fault } from "../core/fault.ts";
import type { Command } from "../launcher/command.ts";
import type { Mode } from "../settings/schema.ts";
import type { Access, Verdict } from "./access.ts";
import { isHidden, judgeRead, judgeWrite } from "./judge-path.ts";
import { ask, askedBy, deniedBy, deny, type Objection, verdictOf } from "./objection.ts";
import type { Policy } from "./policy.ts";
import { coversName } from "./rules.ts";
import { Ground, type PolicyOptions, Workspace, type Worktree } from "./workspace.ts";

const READ_ONLY = "This agent is read-only, and the call could change something.";

class AgentPolicy implements Policy {
  readonly mode: Mode;
  readonly #workspace: Workspace;
  readonly #isReadOnly: boolean;

  constructor(workspace: Workspace, isReadOnly: boolean) {
    this.mode = workspace.ground.options.mode;
    this.#workspace = workspace;
    this.#isReadOnly = isReadOnly;
  }

  async judge(tool: string, access: Access): Promise<Verdict> {
    const isSafe = !(
      access.kind === "write" ||
      access.kind === "command" ||
      (access.kind === "external" && !access.isReadOnly)
    );
    const objections = [this.#objection(tool, access), this.#isReadOnly && !isSafe ? deny(READ_ONLY) : undefined];
    return verdictOf(objections, { isSafe, isConfined: false });
  }

  #objection(tool: string, access: Access): Objection | undefined {
    switch (access.kind) {
      case "read":
      case "search":
        return judgeRead(this.#workspace, this.mode, access.path, { tool });
      case "write":
        return judgeWrite(this.#workspace, this.mode, access.path);
      case "task":
        return this.#judgeName("Task", access.agentType);
      case "fetch": {
        const host = URL.canParse(access.url) ? new URL(access.url).hostname.replace(/\.$/, "") : "";
        if (!host) return deny(`${access.url} is not a web address.`);
        return this.#judgeName("WebFetch", host, ask(`This contacts ${host}.`, `WebFetch(domain:${host})`));
      }
      case "command":
        return this.#judgeName("Bash", access.command, ask("No rule allows this command.", "Bash"));
      case "external":
        return this.#judgeName(tool, undefined, ask(`No rule allows ${tool}.`, tool));
      case "own":
        return this.#judgeName(tool);
    }
  }

  #judgeName(tool: string, subject?: string, unlessAllowed?: Objection): Objection | undefined {
    const { rules } = this.#workspace.ground;
    const [denying, asking, allowing] = [rules.deny, rules.ask, rules.allow].map((list) =>
      list.find((rule) => coversName(rule, tool, subject)),
    );
    if (denying) return deniedBy(denying, subject ?? tool);
    if (this.mode === "bypass") return undefined;
    if (asking) return askedBy(asking, subject ?? tool);
    return allowing ? undefined : unlessAllowed;
  }

  hides(path: string): boolean {
    return isHidden(this.#workspace, this.mode, path);
  }

  readOnly(): Policy {
    return new AgentPolicy(this.#workspace, true);
  }

  at(root: string, worktree?: Worktree): Policy {
    return new AgentPolicy(new Workspace(this.#workspace.ground, root, worktree), this.#isReadOnly);
  }

  async canConfine(): Promise<boolean> {
    return false;
  }

  async confine(_command: Command): Promise<Command> {
    throw new Fault("tool_failed", "There is no sandbox.", { remedy: "Use another mode." });
  }

  explainBlock(): undefined {}
}

/** The rights of a session or a batch. Throws `bad_settings`, naming the rule, when one is malformed. */
export function createPolicy(options: PolicyOptions): Policy & { close(): Promise<void> } {
  const ground = new Ground(options);
  const policy = new AgentPolicy(new Workspace(ground, ground.project), options.mode === "plan");
  return Object.assign(policy, { close: async () => {} });
}
