import type { Token } from "./args.ts";

/** The options that are known to be harmless. Each list is separated by spaces, and `-abc` stands for three. */
export interface Syntax {
  /** Take no value, or only one after `=`. */
  flags?: string;
  /** Take a value, attached or as the next word. */
  values?: string;
  /** Take a value only when it is attached, as in `-U5`. */
  attached?: string;
  /** The option that a bare number, as in `-5`, stands for. */
  count?: string;
  /** Options end at the first operand, as for a program that runs another. */
  stopsAtOperand?: boolean;
}

export interface Option {
  name: string;
  value?: string;
}

export interface Parsed {
  options: Option[];
  operands: Token[];
  /** How many operands came before `--`. */
  beforeDashes: number;
}

const optionNames = (list = ""): string[] =>
  list
    .split(/\s+/)
    .flatMap((name) => (name.startsWith("--") ? name : [...name.slice(1)].map((letter) => `-${letter}`)));

type Kind = "flags" | "values" | "attached";
const compiled = new WeakMap<Syntax, Map<string, Kind>>();

function kindsOf(syntax: Syntax): Map<string, Kind> {
  let kinds = compiled.get(syntax);
  if (!kinds) {
    const entries = (kind: Kind): [string, Kind][] => optionNames(syntax[kind]).map((name) => [name, kind]);
    kinds = new Map([...entries("flags"), ...entries("values"), ...entries("attached")]);
    compiled.set(syntax, kinds);
  }
  return kinds;
}

/** One word's options. A last one that needs a value and has none takes the next word. */
function optionsIn(word: string, kinds: Map<string, Kind>): Option[] {
  if (word.startsWith("--")) {
    const equals = word.indexOf("=");
    return [equals < 0 ? { name: word } : { name: word.slice(0, equals), value: word.slice(equals + 1) }];
  }
  const options: Option[] = [];
  for (let index = 1; index < word.length; index++) {
    const name = `-${word[index]}`;
    if (kinds.get(name) !== "flags") return [...options, { name, value: word.slice(index + 1) || undefined }];
    options.push({ name });
  }
  return options;
}

/** Undefined as soon as an option is not listed: what we do not know may write or run something. */
export function parseOptions(tokens: readonly Token[], syntax: Syntax): Parsed | undefined {
  const kinds = kindsOf(syntax);
  const options: Option[] = [];
  const operands: Token[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    const isOption = token.value.startsWith("-") && token.value !== "-";
    if (token.value === "--" || (!isOption && syntax.stopsAtOperand)) {
      return {
        options,
        operands: operands.concat(tokens.slice(index + Number(isOption))),
        beforeDashes: operands.length,
      };
    }
    if (!isOption) {
      operands.push(token);
      continue;
    }
    if (token.isExpanded) return undefined;
    const word = syntax.count && /^-\d+$/.test(token.value) ? syntax.count + token.value.slice(1) : token.value;
    for (const option of optionsIn(word, kinds)) {
      if (!kinds.has(option.name)) return undefined;
      if (kinds.get(option.name) === "values" && option.value === undefined) {
        const next = tokens[++index];
        // BSD programs take everything after an operand for a file, so a late value must not lead anywhere.
        const mayBeFile = process.platform === "darwin" && operands.length > 0 && !/^\d+$/.test(next?.value ?? "");
        if (!next || next.isExpanded || mayBeFile) return undefined;
        option.value = next.value;
      }
      options.push(option);
    }
  }
  return { options, operands, beforeDashes: operands.length };
}

export const valuesOf = (parsed: Parsed, list: string): (string | undefined)[] => {
  const names = optionNames(list);
  return parsed.options.filter((option) => names.includes(option.name)).map((option) => option.value);
};

export const hasOption = (parsed: Parsed, list: string): boolean => valuesOf(parsed, list).length > 0;

/** The listed options as words again. */
export function wordsOf(parsed: Parsed, list: string): string[] {
  const names = optionNames(list);
  return parsed.options
    .filter((option) => names.includes(option.name))
    .flatMap(({ name, value }) => {
      if (value === undefined) return name;
      return name.startsWith("--") ? `${name}=${value}` : [name, value];
    });
}
