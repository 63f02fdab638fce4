import type { Command, CommandResult } from "../launcher/command.ts";
import type { Mode } from "../settings/schema.ts";
import type { Access, Verdict } from "./access.ts";
import { type Judgement, judgeCommand } from "./judge-command.ts";
import { isHidden, judgeRead, judgeWrite } from "./judge-path.ts";
import { ask, askedBy, deniedBy, deny, type Objection, verdictOf } from "./objection.ts";
import type { Policy } from "./policy.ts";
import { hostOf, isPrivateHost } from "./private-address.ts";
import { coversName } from "./rules.ts";
import { explainBlock } from "./sandbox/explain-block.ts";
import { Sandbox } from "./sandbox/sandbox.ts";
import { Ground, type PolicyOptions, Workspace, type Worktree } from "./workspace.ts";

const PLAN = "Nothing may change in plan mode";
const READ_ONLY = "This agent is read-only";
const inWorktree = (server: string): string =>
  `The MCP server ${server} is shared by all tasks, so this call could change the main checkout. Change files with Edit, Write or Bash. If the server changes none, the user can give it "changesFiles": false.`;

const isSafe = (access: Access): boolean => (access.kind === "external" ? access.isReadOnly : access.kind !== "write");

class AgentPolicy implements Policy {
  readonly mode: Mode;
  readonly worktree: Policy["worktree"];
  private readonly workspace: Workspace;
  private readonly sandbox: Sandbox;
  private readonly isReadOnly: boolean;

  constructor(workspace: Workspace, sandbox: Sandbox, isReadOnly: boolean) {
    this.mode = workspace.mode;
    this.worktree = workspace.worktree && { top: workspace.top, checkout: workspace.worktree.checkout };
    this.workspace = workspace;
    this.sandbox = sandbox;
    this.isReadOnly = isReadOnly;
  }

  async judge(tool: string, access: Access): Promise<Verdict> {
    const {
      objections,
      clearance,
      unsafePart = "this call",
    }: Judgement = access.kind === "command"
      ? await judgeCommand(this.workspace, access, (await this.canConfine()) ? this.sandbox : undefined)
      : { objections: [this.objection(tool, access)], clearance: { isSafe: isSafe(access), isConfined: false } };
    if (this.isReadOnly && !clearance.isSafe)
      objections.push(deny(`${this.mode === "plan" ? PLAN : READ_ONLY}, and ${unsafePart} could change something.`));
    return verdictOf(objections, clearance);
  }

  private objection(tool: string, access: Exclude<Access, { kind: "command" }>): Objection | undefined {
    switch (access.kind) {
      case "read":
      case "search":
        return judgeRead(this.workspace, access.path, { tool });
      case "write":
        return judgeWrite(this.workspace, access.path);
      case "task":
        return this.judgeName("Task", access.agentType);
      case "fetch": {
        const host = hostOf(access.url);
        if (!host) return deny(`${access.url} is not a web address.`);
        if (isPrivateHost(host) && !this.namesHost(host)) {
          return deny(`${host} is a private address. Only the allow rule WebFetch(domain:${host}) opens it.`);
        }
        return this.judgeName("WebFetch", host, ask(`This contacts ${host}.`, `WebFetch(domain:${host})`));
      }
      case "external": {
        const { origin, isReadOnly } = access;
        if (this.workspace.worktree && origin?.changesFiles && !isReadOnly) return deny(inWorktree(origin.server));
        const spelt = origin && `mcp__${origin.server}__${origin.tool}`;
        return this.judgeName(tool, spelt, ask(`No rule allows ${tool}.`, tool));
      }
      case "question": {
        const objection = this.judgeName(tool);
        return objection?.decision === "deny" ? objection : ask("The agent has a question.");
      }
      case "own":
        return this.judgeName(tool, access.subject);
    }
  }

  private judgeName(tool: string, subject?: string, unlessAllowed?: Objection): Objection | undefined {
    const { rules } = this.workspace.ground;
    const [denying, asking, allowing] = [rules.deny, rules.ask, rules.allow].map((list) =>
      list.find((rule) => coversName(rule, tool, subject)),
    );
    if (denying) return deniedBy(denying, subject ?? tool);
    if (this.mode === "bypass") return undefined;
    if (asking) return askedBy(asking, subject ?? tool);
    return allowing ? undefined : unlessAllowed;
  }

  hides(path: string): boolean {
    return isHidden(this.workspace, path);
  }

  namesHost(host: string): boolean {
    const { allow } = this.workspace.ground.rules;
    return allow.some(({ tool, pattern }) => tool === "WebFetch" && pattern?.toLowerCase() === `domain:${host}`);
  }

  readOnly(): Policy {
    return new AgentPolicy(this.workspace, this.sandbox, true);
  }

  at(root: string, worktree?: Worktree): Policy {
    return new AgentPolicy(new Workspace(this.workspace.ground, root, worktree), this.sandbox, this.isReadOnly);
  }

  async canConfine(): Promise<boolean> {
    return this.mode === "auto" && this.sandbox.isAvailable();
  }

  hasSandbox(): Promise<boolean> {
    return this.sandbox.isAvailable();
  }

  describeSandbox(): string | undefined {
    if (this.mode !== "auto" || !this.sandbox.installedProgram) return undefined;
    const network = this.workspace.ground.options.settings.sandbox.network ? "" : " with no network";
    return `Commands run in a sandbox${network}. They can write in this folder, and in $TMPDIR, which file tools cannot see. Git can only read: no add, commit, stash or checkout.`;
  }

  shareLoopback(agent: string): Promise<boolean> {
    return this.sandbox.shareLoopback(agent);
  }

  confine(command: Command): Promise<Command> {
    return this.sandbox.confine(this.workspace, command);
  }

  explainBlock(result: CommandResult): string | undefined {
    return explainBlock(this.workspace, result);
  }
}

/** The rights of a session or a batch. Throws `bad_settings`, naming the rule, when one is malformed. */
export function createPolicy(options: PolicyOptions): Policy & { close(): Promise<void> } {
  const ground = new Ground(options);
  const workspace = new Workspace(ground, ground.project);
  const sandbox = new Sandbox(workspace);
  return Object.assign(new AgentPolicy(workspace, sandbox, options.mode === "plan"), { close: () => sandbox.close() });
}
