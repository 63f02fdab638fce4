// The only module that imports the terminal library. Its own renderer is not used: that one redraws the whole
// conversation for every frame, and wipes the terminal's scroll-back on a resize.
import {
  Editor,
  type EditorTheme,
  Markdown,
  type MarkdownTheme,
  setCapabilities,
  type Terminal,
  TUI,
} from "@mariozechner/pi-tui";

export {
  type AutocompleteItem,
  type AutocompleteProvider,
  CURSOR_MARKER,
  decodeKittyPrintable,
  type Editor,
  fuzzyFilter,
  isKeyRelease,
  type MarkdownTheme,
  matchesKey,
  ProcessTerminal,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "@mariozechner/pi-tui";

// A link from a model always shows its address.
setCapabilities({ images: null, trueColor: false, hyperlinks: false });

export function createEditor(terminal: Terminal, theme: EditorTheme, redraw: () => void): Editor {
  // Never started: the editor only asks it for the terminal's height, and to redraw.
  const owner = Object.assign(new TUI(terminal), { requestRender: redraw });
  return new Editor(owner, theme, { paddingX: 2, autocompleteMaxVisible: 8 });
}

export const renderMarkdown = (text: string, width: number, theme: MarkdownTheme): string[] =>
  new Markdown(text, 0, 0, theme).render(width);
