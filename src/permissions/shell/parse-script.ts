import { resolve } from "node:path";
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from "unbash";
import { destinationOf, pathFrom } from "../../core/paths.ts";
import type { Environment } from "../../launcher/command.ts";
import { type Arg, argsOf, fixed, programOf } from "./args.ts";
import { innerOf } from "./wrappers.ts";

/** Every folder that the shell may stand in at some point. Undefined when that is not known. */
export type Places = readonly string[] | undefined;

/** One simple command, wherever in the script it stands. */
export interface Step {
  args: readonly Arg[];
  assignments: readonly Arg[];
  cwds: Places;
  /** A `wrapper` only runs other steps. A `guess` may not be a command at all. */
  role: "command" | "wrapper" | "guess";
  /** The wrapper that runs it. */
  outer?: Step;
}

export interface FileRedirect {
  isWrite: boolean;
  target: Arg;
  cwds: Places;
}

export interface Script {
  steps: Step[];
  redirects: FileRedirect[];
  /** It may run a command that is not among the steps. */
  isOpaque: boolean;
  /** It uses functions, arithmetic or the like, so its steps may not mean what they seem to. */
  isIntricate: boolean;
  hasLoop: boolean;
}

interface Context {
  cwds: Places;
  isGuess?: boolean;
  outer?: Step;
  assignments?: readonly Arg[];
  piped?: readonly Arg[];
  depth: number;
}

/** Where the shell stands after a node: if it succeeded, and in any case. */
interface After {
  ok: Places;
  any: Places;
}

const MAX_PLACES = 16;
const MAX_DEPTH = 16;
const MAX_STEPS = 5_000;
const STREAMS = /^\/dev\/(null|stdin|stdout|stderr)$/;

const stay = (cwds: Places): After => ({ ok: cwds, any: cwds });
function either(first: Places, second: Places): Places {
  if (first === second) return first;
  const both = first && second && [...new Set([...first, ...second])];
  return both && both.length <= MAX_PLACES ? both : undefined;
}

class Reader {
  readonly script: Script = { steps: [], redirects: [], isOpaque: false, isIntricate: false, hasLoop: false };
  private readonly env: Environment;

  constructor(env: Environment) {
    this.env = env;
  }

  private argsOf = (word: Parameters<typeof argsOf>[0]): Arg[] => argsOf(word, this.env.HOME ?? "~");

  read(text: string, context: Context): void {
    // Unlike the parser, bash joins continued lines before it looks for a variable's name, and may drop a last backslash.
    if (/\$\\\n|\\$/.test(text)) this.script.isOpaque = true;
    this.visit(parse(text), context);
  }

  private visit(node: SyntaxNode, context: Context): After {
    const { script } = this;
    switch (node.type) {
      case "Command":
        return this.command(node, context);
      case "Script":
        if (node.errors?.length) script.isOpaque = true;
        return this.inOrder(node, context);
      case "Statement": {
        const after = this.visit(node.command, context);
        return node.background ? stay(context.cwds) : after;
      }
      case "AndOr":
        return node.commands.reduce<After>((before, command, index) => {
          const isAnd = node.operators[index - 1] !== "||";
          const after = this.visit(command, { ...context, cwds: isAnd ? before.ok : before.any });
          return { ok: isAnd ? after.ok : either(before.ok, after.ok), any: either(before.any, after.any) };
        }, stay(context.cwds));
      case "Pipeline": {
        const [first, second] = node.commands;
        if (!second) return this.inOrder(node, context);
        const isPlain = first?.type === "Command" && node.operators[0] === "|" && this.printsToPipe(first);
        for (const command of node.commands) {
          const isFed = isPlain && command === second && second.type === "Command" && this.printsToPipe(second);
          this.visit(command, { ...context, piped: isFed ? this.words(first) : undefined });
        }
        return stay(context.cwds);
      }
      case "Redirected":
        for (const redirect of node.redirects) this.visit(redirect, context);
        return this.visit(node.command, context);
      case "Redirect":
        this.redirect(node, context);
        break;
      case "For":
      case "While": {
        script.hasLoop = true;
        if (node.type === "For") this.step([], { ...context, assignments: [{ text: `${node.name.text}=…` }] });
        const after = this.inOrder(node, context);
        // A `cd` in a loop leads somewhere else each time round.
        if (after.any !== context.cwds) script.isIntricate = true;
        return after;
      }
      case "ParameterExpansion": {
        const operator = node.operation?.operator ?? "";
        if (operator === "@") script.isOpaque = true;
        if (node.prefix === "!" || node.index || /^(:|:?=)$/.test(operator)) script.isIntricate = true;
        break;
      }
      case "HereDocBody":
      case "HereString":
        // These would show a variable's value to a command that is free only because its words are known.
        if (/\$[\w{]/.test(node.type === "HereString" ? (node.target?.text ?? "") : node.parts ? node.text : ""))
          script.isIntricate = true;
        break;
      case "Assignment":
        if (node.index || node.value.type === "ArrayValue") script.isIntricate = true;
        break;
      case "Word":
        // Arithmetic, `read`, `declare` and others run a substitution inside an array index, even a quoted one.
        if (/^[\w=]+\[[^\]]*(\$\(|`)/.test(node.value)) script.isOpaque = true;
        break;
      case "CommandExpansion":
      case "ProcessSubstitution":
      case "ArithmeticCommandExpansion":
        // `${ …; }` runs in the shell itself from bash 5.3, and is an error before.
        if (!node.script || node.text.startsWith("${")) script.isOpaque = true;
        this.inOrder(node, { ...context, assignments: undefined, piped: undefined });
        return stay(context.cwds);
      case "Subshell":
        this.inOrder(node, context);
        return stay(context.cwds);
      case "ArithmeticCommand":
      case "ArithmeticExpansion":
      case "ArithmeticFor":
      case "Coproc":
      case "ExtendedGlob":
      case "FileDescriptorVariable":
      case "Function":
      case "Select":
      case "TestCommand":
        script.isIntricate = true;
        break;
    }
    return this.inOrder(node, context);
  }

  private inOrder(node: SyntaxNode, context: Context): After {
    let { cwds } = context;
    forEachChild(node, (child) => {
      cwds = this.visit(child, cwds === context.cwds ? context : { ...context, cwds }).any;
    });
    return stay(cwds);
  }

  private words = (node: Command): Arg[] => (node.name ? [node.name, ...node.args].flatMap(this.argsOf) : []);

  private printsToPipe(node: Command): boolean {
    const isErrorDropped = (redirect: Command["redirects"][number]): boolean =>
      redirect.type === "Redirect" &&
      redirect.descriptor?.type === "FileDescriptor" &&
      redirect.descriptor.value === 2 &&
      redirect.target?.text === "/dev/null";
    return node.prefix.length === 0 && node.redirects.every(isErrorDropped);
  }

  private redirect({ operator, target: word }: Redirect, { cwds }: Context): void {
    for (const target of word ? this.argsOf(word) : []) {
      const value = fixed(target) ?? "";
      if (STREAMS.test(value) || (operator.endsWith("&") && /^(\d+-?|-)$/.test(value))) continue;
      this.script.redirects.push({ isWrite: operator.includes(">"), target, cwds });
    }
  }

  private command(node: Command, context: Context): After {
    this.inOrder(node, context);
    const own = node.prefix.flatMap((item) => (item.type === "Assignment" ? { text: item.text } : []));
    const args = this.words(node);
    this.step(args, { ...context, assignments: [...(context.assignments ?? []), ...own] });

    const program = args.find((arg) => !/^(builtin|command|-p|--)$/.test(arg.value ?? ""));
    if (!/^(cd|pushd|popd|eval)$/.test(program?.value ?? "")) return stay(context.cwds);
    const ok = args[0]?.value === "cd" && args.length === 2 ? this.enter(fixed(args[1]), context.cwds) : undefined;
    return { ok, any: either(context.cwds, ok) };
  }

  private enter(folder: string | undefined, cwds: Places): Places {
    if (!folder || folder.startsWith("-") || (this.env.CDPATH && !/^\.{0,2}\//.test(folder))) return undefined;
    // The shell takes `..` off the path as written, and asks the file system only if that leads nowhere.
    const places = cwds?.flatMap((cwd) =>
      folder.includes("..") ? [resolve(cwd, folder), destinationOf(pathFrom(cwd, folder))] : resolve(cwd, folder),
    );
    return either(places, []);
  }

  private step(args: readonly Arg[], context: Context): void {
    const { script } = this;
    const { cwds, outer, isGuess, assignments = [] } = context;
    if (args.length === 0 && assignments.length === 0) return;
    if (context.depth > MAX_DEPTH || script.steps.length > MAX_STEPS) {
      script.isOpaque = true;
      return;
    }
    const inner = innerOf(args, context.piped);
    const role = isGuess ? "guess" : inner?.isTransparent ? "wrapper" : "command";
    const step: Step = { args, assignments, cwds, role, outer };
    script.steps.push(step);
    if (inner?.isOpaque || (args.length > 0 && !programOf(args[0]))) script.isOpaque = true;
    if (!inner) return;

    const within = { cwds, isGuess, assignments, outer: step, depth: context.depth + 1 };
    for (const command of inner.commands ?? []) {
      const all = [...assignments, ...(command.assignments ?? [])];
      this.step(command.args, { ...within, assignments: all, cwds: command.isElsewhere ? undefined : cwds });
    }
    if (inner.script !== undefined) this.read(inner.script, within);
    for (const guess of inner.guesses ?? []) {
      if (typeof guess === "string") this.read(guess, { ...within, isGuess: true });
      else this.step(guess, { ...within, isGuess: true });
    }
  }
}

/** Everything that a command line would run or redirect, with the folder that each part would run in. */
export function parseScript(command: string, cwd: string, env: Environment): Script {
  const reader = new Reader(env);
  try {
    reader.read(command, { cwds: [cwd], depth: 0 });
  } catch (error) {
    // The parser recurses, and thousands of open brackets overflow the stack.
    if (!(error instanceof RangeError)) throw error;
    reader.script.isOpaque = true;
  }
  return reader.script;
}
