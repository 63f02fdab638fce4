import { parse } from "unbash";
import { shellWord } from "../../core/text.ts";
import { columnName } from "./rows.ts";

/** `{{name}}`, or with a backslash in front, those very braces. `{{.State}}` and `{{a: 1}}` name no column. */
const PLACEHOLDER = /(\\?)\{\{ *([\p{L}\p{N}_][\p{L}\p{M}\p{N}_ -]{0,80})\}\}/gu;

export interface Template {
  columns: string[];
  /** Why the template cannot be filled safely. */
  problem?: string;
  fill(lookUp: (column: string) => string): string;
}

type Quoting = (value: string, offset: number) => string;

function template(text: string, quote: Quoting, problem?: string): Template {
  return {
    columns: placeholdersIn(text).map((match) => columnName(match[2] ?? "")),
    problem,
    fill: (lookUp) =>
      text.replace(PLACEHOLDER, (whole, backslash: string, name: string, offset: number) =>
        backslash ? whole.slice(1) : quote(lookUp(columnName(name)), offset),
      ),
  };
}

const placeholdersIn = (text: string): RegExpExecArray[] =>
  [...text.matchAll(PLACEHOLDER)].filter((match) => !match[1]);

export const textTemplate = (text: string): Template => template(text, (value) => value);

/** A shell command in which each value stays one piece of text, whatever quotes stand around its placeholder. */
export function commandTemplate(text: string): Template {
  const placeholders = placeholdersIn(text);
  if (placeholders.length === 0) return textTemplate(text);
  // Same length, so that offsets hold. The shell gives "%" no meaning, and it cannot extend a variable's name.
  const masked = text.replace(PLACEHOLDER, (whole) => "%".repeat(whole.length));
  const script: SyntaxNode = JSON.parse(JSON.stringify(parse(masked)));
  const quotes = new Map(
    placeholders.map(({ index }) => [index, text[index - 1] === "$" ? undefined : quoteAround(script, index)]),
  );
  const unsafe = placeholders.find(({ index }) => quotes.get(index) === undefined);
  const problem =
    unsafe &&
    `${unsafe[0]} stands where a shell could run its value as code; pass it as an argument, as in sh -c 'test -f "$1"' - ${unsafe[0]}`;
  const quote: Quoting = (value, offset) => {
    const around = quotes.get(offset);
    const word = shellWord(value);
    return around === "'" ? word.slice(1, -1) : `${around}${word}${around}`;
  };
  return template(text, quote, problem);
}

interface SyntaxNode {
  type?: string;
  pos: number;
  end: number;
  text?: string;
  value?: unknown;
  operator?: string;
  errors?: unknown[];
}

/** Nodes whose content is evaluated again, or follows quoting rules of its own. */
const UNSAFE_NODE = /^(Arithmetic|HereDoc|ParameterExpansion|SimpleExpansion|AnsiC|LocaleString|Glob|ExtendedGlob)/;
const UNSAFE_OPERATOR = /^([<>]&|-(eq|ne|lt|le|gt|ge|v))$/;
const EVALUATES_ARGUMENTS = new Set(["eval", "ssh", "trap", "let", "watch"]);
const SHELL = /(^|\/)(ba|da|z|k)?sh$|^(su|npx)$/;

const childrenOf = (node: SyntaxNode): SyntaxNode[] =>
  Object.values(node)
    .flat()
    .filter((child) => typeof child?.pos === "number");

/** The quote that is open at an offset: `'`, `"`, or "" for none. Undefined where no quoting keeps a value as text. */
function quoteAround(node: SyntaxNode, offset: number, open = ""): string | undefined {
  const { type = "", text = "", operator = "" } = node;
  if (node.errors?.length || UNSAFE_NODE.test(type) || UNSAFE_OPERATOR.test(operator)) return undefined;
  if (type === "CommandExpansion" && text.startsWith("`")) return undefined;
  if (type === "SingleQuoted") return "'";
  const children = childrenOf(node);
  const inner = children.find(({ pos, end }) => pos <= offset && offset < end);
  // Outside any word, it is in a comment.
  if (!inner) return type === "Word" || type === "Literal" ? open : undefined;
  if (type === "Command" && isScriptArgument(children, inner)) return undefined;
  return quoteAround(inner, offset, type === "DoubleQuoted" ? '"' : type === "Script" ? "" : open);
}

function isScriptArgument(parts: SyntaxNode[], argument: SyntaxNode): boolean {
  const before = parts
    .filter(({ type, pos }) => type === "Word" && pos < argument.pos)
    .map(({ value }) => String(value));
  if (EVALUATES_ARGUMENTS.has(before[0] ?? "")) return true;
  return /^-[a-z]*c[a-z]*$/.test(before.at(-1) ?? "") && before.some((word) => SHELL.test(word));
}
