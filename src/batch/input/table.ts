import { messageOf } from "../../core/fault.ts";
import { oneLine } from "../../core/text.ts";
import { columnName, FIELDS, type Problems, type Row } from "./rows.ts";

/** NUL stands for "one column": it comes first, so that it wins when no other delimiter splits the header. */
const DELIMITERS = ["\0", ",", ";", "\t", "|"];
/** How far down the header may stand, below titles and notes. */
const HEADER_SEARCH_ROWS = 30;

/** CSV or TSV. The header is the row that names the most `wanted` columns, under the delimiter that makes it do so. */
export async function readTable(text: string, wanted: readonly string[], problems: Problems): Promise<Row[]> {
  const { parse } = await import("csv-parse/sync");
  const options = { relax_column_count: true, relax_quotes: true, ltrim: true, record_delimiter: "\n" };
  const start = text.slice(0, 64 * 1024);

  let header = { delimiter: "", at: -1, names: [] as string[], matches: 0 };
  for (const delimiter of DELIMITERS) {
    const records = parse(start, { ...options, delimiter, to: HEADER_SEARCH_ROWS, skip_records_with_error: true });
    for (const [at, record] of records.entries()) {
      const names = record.map(columnName);
      const count = (columns: readonly string[]): number => columns.filter((name) => names.includes(name)).length;
      const matches = count(wanted) * (FIELDS.length + 1) + count(FIELDS);
      const isWider = matches > 0 && at === header.at && names.length > header.names.length;
      if (matches > header.matches || (matches === header.matches && (isWider || at < header.at))) {
        header = { delimiter, at, names, matches };
      }
    }
  }
  const { delimiter, names } = header;
  if (header.matches === 0) {
    problems.add(
      "the header",
      `no row names a column "${wanted[0] ?? "id"}"; the table starts with ${JSON.stringify(oneLine(start, 60))}`,
    );
    return [];
  }
  for (const name of new Set([...wanted, ...FIELDS])) {
    if (names.indexOf(name) !== names.lastIndexOf(name)) problems.add("the header", `two columns are named "${name}"`);
  }

  let records: string[][];
  try {
    records = parse(text, { ...options, delimiter });
  } catch (error) {
    problems.add("the table", messageOf(error));
    return [];
  }
  return records.flatMap((cells, at) => {
    const isBlank = cells.every((cell) => cell.trim() === "");
    const repeatsHeader = names.every((name, column) => columnName(cells[column] ?? "") === name);
    if (at <= header.at || isBlank || repeatsHeader) return [];
    const place = `row ${at + 1}`;
    if (cells.slice(names.length).some((cell) => cell.trim() !== "")) {
      problems.add(
        place,
        `more cells than the header has: put quotes around text that holds ${JSON.stringify(delimiter)}`,
      );
    }
    const named = names.map((name, column) => [name, cells[column]?.trim() ?? ""] as const);
    return [{ place, values: new Map(named.filter(([name]) => name !== "")) }];
  });
}
