import { printable } from "../../core/text.ts";
import { listFiles } from "../../tools/list-files.ts";
import { shownLine } from "./layout.ts";
import { type AutocompleteItem, type AutocompleteProvider, fuzzyFilter } from "./pi-tui.ts";

const MAX_SUGGESTIONS = 50;
const LISTING_LIFE_MS = 10_000;
const COMMAND = /^\/[^\s/]*$/;
const MENTION = /(?<=^|\s)@\S*$/;

/** In a huge folder, those found within the limits. A folder that cannot be listed has none to offer. */
async function filesToOffer(project: string): Promise<string[]> {
  const limits = { timeoutMs: 2000, maxOutputBytes: 16 * 2 ** 20 };
  const { files } = await listFiles(project, limits).catch(() => ({ files: [] }));
  return files.filter((file) => !/[\n\t]/.test(file) && printable(file) === file).sort((a, b) => a.length - b.length);
}

function matchingFiles(files: string[], query: string): AutocompleteItem[] {
  const wanted = query.toLowerCase();
  const holding = files.filter((file) => file.toLowerCase().includes(wanted));
  const found = holding.length > 0 ? holding : fuzzyFilter(files, query, (file) => file);
  // A name that is already whole needs no Enter to accept it.
  if (found[0] === query) return [];
  return found
    .slice(0, MAX_SUGGESTIONS)
    .map((file) => ({ value: /\s/.test(file) ? `@"${file}"` : `@${file}`, label: file }));
}

/** Completes `/commands` at the start of a message, and `@files` anywhere. */
export function completion(
  sources: () => { project: string; commands: { name: string; description: string }[] },
): AutocompleteProvider {
  let listing: { files: Promise<string[]>; at: number } | undefined;
  const wordAt = (lines: string[], row: number, column: number): string | undefined => {
    const before = lines[row]?.slice(0, column) ?? "";
    return (row === 0 ? COMMAND.exec(before) : null)?.[0] ?? MENTION.exec(before)?.[0];
  };
  return {
    async getSuggestions(lines, row, column) {
      const prefix = wordAt(lines, row, column);
      if (prefix === undefined) return null;
      const { project, commands } = sources();
      if (prefix.startsWith("@")) {
        if (!listing || Date.now() - listing.at > LISTING_LIFE_MS)
          listing = { files: filesToOffer(project), at: Date.now() };
        return { prefix, items: matchingFiles(await listing.files, prefix.slice(1)) };
      }
      const all = commands.map(({ name, description }) => {
        const value = shownLine(`/${name}`);
        return { value, label: value, description: shownLine(description) };
      });
      return { prefix, items: all.filter(({ value }) => value.startsWith(prefix)) };
    },
    applyCompletion(lines, row, column, { value }) {
      const line = lines[row] ?? "";
      // Not the prefix that the list was made for: more may have been typed since.
      const word = wordAt(lines, row, column);
      const start = word === undefined ? line.slice(0, column) : `${line.slice(0, column - word.length)}${value} `;
      return { lines: lines.with(row, start + line.slice(column)), cursorLine: row, cursorCol: start.length };
    },
  };
}
