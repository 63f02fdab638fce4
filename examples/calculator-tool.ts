// A custom tool that imports nothing, so it works wherever it is copied. See docs/custom-tools.md.

const FUNCTIONS = new Map<string, (value: number) => number>(
  (["abs", "ceil", "cos", "exp", "floor", "log", "round", "sin", "sqrt", "tan"] as const).map((name) => [
    name,
    Math[name],
  ]),
);
const CONSTANTS = new Map([
  ["pi", Math.PI],
  ["e", Math.E],
]);

/** Recursive descent: each function reads what binds more tightly than the one above it. */
function evaluate(expression: string): number {
  const tokens: string[] = expression.match(/(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z]+|\*\*|\S/gi) ?? [];
  const take = (...wanted: string[]): string | undefined =>
    wanted.includes(tokens[0] ?? "") ? tokens.shift() : undefined;
  const unexpected = (token?: string): Error =>
    new Error(token ? `Unexpected "${token}".` : "The expression ends too soon.");

  function sum(): number {
    let value = product();
    for (let sign = take("+", "-"); sign; sign = take("+", "-")) value += sign === "+" ? product() : -product();
    return value;
  }
  function product(): number {
    let value = signed();
    for (let sign = take("*", "/", "%"); sign; sign = take("*", "/", "%")) {
      const right = signed();
      value = sign === "*" ? value * right : sign === "/" ? value / right : value % right;
    }
    return value;
  }
  function signed(): number {
    const sign = take("+", "-");
    if (sign) return sign === "-" ? -signed() : signed();
    const base = atom();
    return take("^", "**") ? base ** signed() : base;
  }
  function atom(): number {
    if (tokens[0] === "(") return bracketed();
    const token = tokens.shift() ?? "";
    const value = FUNCTIONS.get(token)?.(bracketed()) ?? CONSTANTS.get(token);
    if (value === undefined && !/\d/.test(token)) throw unexpected(token);
    return value ?? Number(token);
  }
  function bracketed(): number {
    if (!take("(")) throw unexpected(tokens[0]);
    const value = sum();
    if (!take(")")) throw unexpected(tokens[0]);
    return value;
  }

  const value = sum();
  if (tokens.length > 0) throw unexpected(tokens[0]);
  if (!Number.isFinite(value)) throw new Error("The result is not a finite number.");
  return value;
}

export default {
  name: "Calculator",
  description: `Work out an expression in floating point, with + - * / % ^, brackets, pi, e and ${[...FUNCTIONS.keys()].join(", ")}.`,
  input: {
    type: "object",
    properties: { expression: { type: "string", maxLength: 1000 } },
    required: ["expression"],
  },
  isReadOnly: true,
  run: ({ expression }: { expression: string }): string => String(evaluate(expression)),
};
