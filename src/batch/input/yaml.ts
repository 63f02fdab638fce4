import { messageOf } from "../../core/fault.ts";
import { type Problems, type Row, rowsOfDocument } from "./rows.ts";

export async function readYaml(text: string, problems: Problems): Promise<Row[]> {
  const { parseAllDocuments } = await import("yaml");
  // The failsafe schema leaves scalars as written, so that 007 and 1.10 stay what they look like.
  const documents = parseAllDocuments(text, { schema: "failsafe", customTags: ["null"], merge: true });
  return [...documents].flatMap((document, at) => {
    const [error] = document.errors;
    if (error) {
      const cause = error.message.replace(/ at line \d+[\s\S]*/, "");
      problems.add(`line ${error.linePos?.[0].line}`, `not valid YAML (${cause})`);
      return [];
    }
    const prefix = documents.length > 1 ? `document ${at + 1}, ` : "";
    try {
      // Aliases share their target, and nothing here walks into nested values unasked, so many of them are harmless.
      const rows = rowsOfDocument(document.toJS({ maxAliasCount: 1_000_000 }), problems);
      return rows.map((row) => ({ ...row, place: prefix + row.place }));
    } catch (cause) {
      problems.add(`document ${at + 1}`, `not valid YAML (${messageOf(cause)})`);
      return [];
    }
  });
}
