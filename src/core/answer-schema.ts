import { Fault, messageOf } from "./fault.ts";
import { isObject } from "./json.ts";

const MAX_ERRORS_SHOWN = 10;

/** Holds an agent's last reply to a JSON Schema. */
export interface AnswerSchema {
  /** To add to the prompt. */
  instruction: string;
  check(answer: string): { value: unknown } | { problem: string; feedback: string };
}

export async function compileAnswerSchema(schema: unknown): Promise<AnswerSchema> {
  const text = JSON.stringify(schema);
  const refuse = (why: string): Fault =>
    new Fault("bad_input", `The answer schema is not a valid JSON Schema: ${why}.`, { remedy: "Correct --schema." });
  if (!isObject(schema)) throw refuse("it is not an object");
  const { $schema, ...rules } = schema;
  const Validator = /draft-0|2019/.test(String($schema))
    ? (await import("ajv/dist/2019.js")).Ajv2019
    : (await import("ajv/dist/2020.js")).Ajv2020;
  // An unknown keyword stays an error: a misspelt "required" would let every answer pass.
  const ajv = new Validator({ allErrors: true, validateFormats: false, logger: false });
  for (const [, extension = ""] of new Map(text.matchAll(/"(x-[\w-]+)":/g) as Iterable<[string, string]>)) {
    ajv.addKeyword(extension);
  }
  let validate: ReturnType<typeof ajv.compile>;
  try {
    validate = ajv.compile(rules);
  } catch (error) {
    throw refuse(messageOf(error));
  }

  const instruction = `Your last reply must be only a JSON value that is valid against this JSON Schema:\n${text}`;
  const reject = (problem: string): { problem: string; feedback: string } => ({
    problem,
    feedback: `${problem}\n${instruction}`,
  });
  return {
    instruction,
    check(answer) {
      let value: unknown;
      try {
        value = JSON.parse(answer.trim().replace(/^```(?:json)?\s*\n([\s\S]*)\n```$/i, "$1"));
      } catch (error) {
        return reject(`The answer is not JSON: ${messageOf(error)}`);
      }
      if (validate(value)) return { value };
      const errors = (validate.errors ?? [])
        .slice(0, MAX_ERRORS_SHOWN)
        .map(({ instancePath, message, params }) => `answer${instancePath} ${message} ${JSON.stringify(params)}`);
      return reject(`The answer does not fit the schema: ${errors.join("; ")}`);
    },
  };
}
