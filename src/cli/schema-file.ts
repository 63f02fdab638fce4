import { readSource } from "../batch/input/source.ts";
import { type AnswerSchema, compileAnswerSchema } from "../core/answer-schema.ts";
import { Fault, messageOf } from "../core/fault.ts";

/** The JSON Schema that --schema names, checked before anything runs. */
export async function readSchemaFile(file: string): Promise<{ json: unknown; schema: AnswerSchema }> {
  const text = await readSource(file);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (cause) {
    throw new Fault("bad_input", `${file} is not JSON: ${messageOf(cause)}.`, { cause, remedy: "Correct --schema." });
  }
  return { json, schema: await compileAnswerSchema(json) };
}
