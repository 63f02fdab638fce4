// Only the sixteen named colours, so that the terminal's own theme, light or dark, decides how they look.
export type Paint = (text: string) => string;

const paint =
  (on: number, off: number): Paint =>
  (text) =>
    text && `\x1b[${on}m${text}\x1b[${off}m`;

export const plain: Paint = (text) => text;
export const bold = paint(1, 22);
export const dim = paint(2, 22);
export const italic = paint(3, 23);
export const underline = paint(4, 24);
export const inverse = paint(7, 27);
export const struck = paint(9, 29);
export const red = paint(31, 39);
export const green = paint(32, 39);
export const yellow = paint(33, 39);
export const magenta = paint(35, 39);
export const cyan = paint(36, 39);

// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds our own styles
const STYLE = /\x1b\[([\d;]*)m/g;

/** Under NO_COLOR, drops the colours and keeps bold, dim and the like. */
export function forTerminal(text: string): string {
  if (!process.env.NO_COLOR) return text;
  return text.replace(STYLE, (_, codes: string) => {
    const kept = codes.split(";").filter((code) => !/^3\d$/.test(code));
    return kept.length > 0 ? `\x1b[${kept.join(";")}m` : "";
  });
}
