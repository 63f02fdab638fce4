import { parseJson } from "../batch/input/json.ts";
import { readSource } from "../batch/input/source.ts";
import { type AnswerSchema, compileAnswerSchema } from "../core/answer-schema.ts";
import { Fault } from "../core/fault.ts";

/** The JSON Schema that --schema names, checked before anything runs. */
export async function readSchemaFile(file: string): Promise<{ json: unknown; schema: AnswerSchema }> {
  const read = parseJson(await readSource(file));
  if ("value" in read) return { json: read.value, schema: await compileAnswerSchema(read.value) };
  throw new Fault("bad_input", `${file} is not valid JSON at line ${read.line} (${read.cause}).`, {
    remedy: "Correct --schema.",
  });
}
