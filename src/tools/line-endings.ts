// Read shows every line ending as LF, so the model's text is matched in that form and written in the file's.

export const withLf = (text: string): string => text.replaceAll("\r\n", "\n");

/** Gives each bare LF the ending at the same position in `endings`, or the last of them. */
export function withEndings(text: string, endings: readonly string[]): string {
  if (!endings.includes("\r\n")) return text;
  let line = 0;
  return text.replace(/\r?\n/g, (given) => {
    const ending = endings[Math.min(line++, endings.length - 1)] as string;
    return given === "\n" ? ending : given;
  });
}

export const endingsOf = (text: string): string[] => text.match(/\r?\n/g) ?? [];

/** Maps offsets in `withLf(text)` to offsets in `text`. They must be asked for in rising order. */
export function offsetMapper(text: string): (offset: number) => number {
  let shift = 0;
  let next = text.indexOf("\r\n");
  return (offset) => {
    while (next !== -1 && next - shift < offset) {
      shift++;
      next = text.indexOf("\r\n", next + 2);
    }
    return offset + shift;
  };
}

/** The ending of the line at an offset; for a last line with none, that of the line before. In rising order too. */
export function endingFinder(text: string): (offset: number) => string {
  const last = text.lastIndexOf("\n");
  let newline = -1;
  return (offset) => {
    if (newline < offset) newline = offset > last ? last : text.indexOf("\n", offset);
    return text[newline - 1] === "\r" ? "\r\n" : "\n";
  };
}
