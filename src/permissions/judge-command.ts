import { pathFrom } from "../core/paths.ts";
import { oneLine } from "../core/text.ts";
import type { Command } from "../launcher/command.ts";
import type { Rule } from "../settings/rule-syntax.ts";
import type { Clearance } from "./access.ts";
import { allowsStep, allowsWhole, exactRule, restricts, restrictsWhole, stepText } from "./command-rules.ts";
import { judgeRead, judgeWrite } from "./judge-path.ts";
import { judgeNamedPaths } from "./named-paths.ts";
import { ask, askedBy, deniedBy, deny, guardedAsk, type Objection } from "./objection.ts";
import { isPerProcess, isShadowed, judgeReading } from "./read-only/judge-reading.ts";
import type { Probe } from "./read-only/reading.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";
import { fixed } from "./shell/args.ts";
import { type FileRedirect, parseScript, type Script, type Step } from "./shell/parse-script.ts";
import type { RuleList, Workspace } from "./workspace.ts";

const PROBE_LIMITS = { owner: "permissions", timeoutMs: 15_000, maxOutputBytes: 16 << 20 };
const quoted = (text: string): string => `\`${oneLine(text, 120)}\``;

/** One command line being judged, part by part, before any of it runs. */
class Hearing {
  readonly objections: (Objection | undefined)[] = [];
  isSafe = true;
  unsafePart?: string;
  private readonly workspace: Workspace;
  private readonly command: string;
  private readonly script: Script;
  private readonly sandbox: Sandbox | undefined;
  private readonly rules: Record<RuleList, Rule[]>;
  /** Every part may run without a rule of its own. */
  private readonly isAllowed: boolean;
  private readonly isStale: boolean;

  constructor(workspace: Workspace, command: string, cwd: string, sandbox: Sandbox | undefined) {
    const { rules, options } = workspace.ground;
    const forBash = (list: RuleList): Rule[] => rules[list].filter((rule) => rule.tool === "Bash");
    const isBypass = workspace.mode === "bypass";
    this.workspace = workspace;
    this.command = command;
    this.sandbox = sandbox;
    this.script = parseScript(command, cwd, options.env);
    this.rules = { deny: forBash("deny"), ask: isBypass ? [] : forBash("ask"), allow: forBash("allow") };
    this.isAllowed = isBypass || sandbox !== undefined || allowsWhole(this.rules.allow, command, workspace.root);
    const { steps, redirects, hasLoop } = this.script;
    this.isStale = redirects.some(({ isWrite }) => isWrite) && (hasLoop || steps.length > 1);
  }

  async hold(): Promise<void> {
    const script = this.script;
    this.applyRestrictions();
    if (script.isOpaque || script.isIntricate) this.needsRule("The command is too intricate to judge part by part.");
    for (const redirect of script.redirects) this.judgeRedirect(redirect);
    for (const step of script.steps) {
      if (this.objections.some((objection) => objection?.decision === "deny")) return;
      await this.judgeStep(step);
    }
  }

  private applyRestrictions(): void {
    let isUnsure = this.script.isOpaque;
    for (const [list, objectionBy] of [
      ["deny", deniedBy],
      ["ask", askedBy],
    ] as const) {
      for (const rule of this.rules[list]) {
        const answers = this.script.steps.map((step) => restricts(rule, step));
        const step = this.script.steps[answers.indexOf("yes")];
        if (step || restrictsWhole(rule, this.command)) {
          this.objections.push(objectionBy(rule, quoted(step ? stepText(step) : this.command)));
        }
        isUnsure ||= answers.includes("maybe");
      }
    }
    if (!isUnsure || this.rules.deny.length + this.rules.ask.length === 0) return;
    const reason = "What the command runs is not known until it runs, so it cannot be checked against the rules.";
    const { root, mode } = this.workspace;
    const spelledOut = this.rules.allow.filter((rule) => rule.pattern);
    if (mode === "bypass") this.objections.push(deny(`${reason} Write it out plainly.`));
    else if (!allowsWhole(spelledOut, this.command, root))
      this.objections.push(guardedAsk(reason, exactRule(this.command, root)));
  }

  /** Something is not known to be harmless. `text` is what a rule must spell out to allow it. */
  private needsRule(reason: string, text = this.command): void {
    this.isSafe = false;
    if (!this.isAllowed) this.objections.push(ask(reason, exactRule(text, this.workspace.root)));
  }

  private judgeRedirect({ isWrite, target, cwds }: FileRedirect): void {
    const value = fixed(target);
    const paths = value?.startsWith("/")
      ? [value]
      : value === undefined
        ? undefined
        : cwds?.map((cwd) => pathFrom(cwd, value));
    if (!paths || paths.some(isPerProcess)) this.needsRule(`Where ${quoted(target.text)} leads is not known.`);
    if (isWrite) this.isSafe = false;
    for (const path of paths ?? []) {
      const objection = isWrite
        ? judgeWrite(this.workspace, path, this.isAllowed)
        : judgeRead(this.workspace, path, { mayLeave: this.isAllowed });
      // A yes would not open the sandbox, so there is no point in asking.
      const isFutile = this.sandbox && objection?.decision === "ask";
      this.objections.push(
        isFutile
          ? deny(`${objection.reason} The sandbox keeps commands from it: use a file tool, which asks.`)
          : objection,
      );
    }
  }

  private async judgeStep(step: Step): Promise<void> {
    const workspace = this.workspace;
    const isConfined = this.sandbox !== undefined;
    const isAllowed = this.isAllowed || allowsStep(this.rules.allow, step, workspace.root);
    if (step.role === "wrapper" && step.cwds?.every((cwd) => !isShadowed(workspace, step.args[0], cwd))) return;
    if (step.args.length === 0 && step.assignments.every(({ text }) => this.isScriptVariable(text))) return;

    const inquiry = {
      workspace,
      isConfined,
      isAllowed,
      isStale: this.isStale,
      probeIn: (cwd: string) => this.probeIn(cwd),
    };
    const found = step.role === "command" ? await judgeReading(step, inquiry) : undefined;
    for (const objection of found ?? judgeNamedPaths(workspace, step, isConfined)) this.objections.push(objection);
    if (found || step.role === "guess") return;
    this.isSafe = false;
    this.unsafePart ??= quoted(stepText(step));
    // A rule for a part that holds a variable would allow it with any value.
    const isWhole = step.args.length === 0 || step.args.some(({ value }) => value === undefined);
    if (!isAllowed) this.needsRule(`No rule allows ${quoted(stepText(step))}.`, isWhole ? undefined : stepText(step));
  }

  /** The shell and programs heed upper-case names, and those that are exported already. */
  private isScriptVariable(assignment: string): boolean {
    const name = /^[a-z][a-z\d_]*(?==)/.exec(assignment)?.[0];
    return name !== undefined && !Object.hasOwn(this.workspace.ground.options.env, name);
  }

  private probeIn(cwd: string): Probe {
    const { launcher, env } = this.workspace.ground.options;
    return async (argv, stdin) => {
      const command: Command = { argv, stdin, cwd, env: { ...env, GIT_OPTIONAL_LOCKS: "0" }, ...PROBE_LIMITS };
      try {
        const result = await launcher.run((await this.sandbox?.confine(this.workspace, command)) ?? command);
        // Status 1 with no output is a search that found nothing.
        const isWhole = result.exitCode === 0 || (result.exitCode === 1 && !result.stdout && !result.stderr);
        return isWhole && result.omittedBytes === 0 ? result.stdout : undefined;
      } catch {
        return undefined;
      }
    };
  }
}

export interface Judgement {
  objections: (Objection | undefined)[];
  clearance: Clearance;
  /** The first part of a command that is not known to only read. */
  unsafePart?: string;
}

/** Given a `sandbox`, the command will run inside it, and needs no rule. */
export async function judgeCommand(
  workspace: Workspace,
  { command, cwd }: { command: string; cwd: string },
  sandbox: Sandbox | undefined,
): Promise<Judgement> {
  const hearing = new Hearing(workspace, command, cwd, sandbox);
  await hearing.hold();
  const { objections, isSafe, unsafePart } = hearing;
  return { objections, unsafePart, clearance: { isSafe, isConfined: sandbox !== undefined } };
}
