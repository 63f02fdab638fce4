// A program of its own: HTML on stdin, Markdown on stdout. A large page takes seconds, which no agent should wait for.
import { text } from "node:stream/consumers";
import TurndownService from "turndown";

const pageUrl = process.argv[2];
const UNREADABLE = new Set(["SCRIPT", "STYLE", "NOSCRIPT", "TEMPLATE", "IFRAME", "svg"]);

/** The model needs whole addresses to follow links. Data in a URL tells it nothing. */
function linked(label: string, target: string | null): string {
  if (!label.trim() || !target || /^(#|data:|javascript:)/i.test(target) || !URL.canParse(target, pageUrl))
    return label;
  return `[${label.trim()}](${new URL(target, pageUrl)})`;
}

const turndown = new TurndownService({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" })
  .remove((node) => UNREADABLE.has(node.nodeName))
  .addRule("link", { filter: "a", replacement: (label, node) => linked(label, node.getAttribute("href")) })
  .addRule("image", { filter: "img", replacement: (_, node) => node.getAttribute("alt") ?? "" })
  .addRule("code", {
    filter: "pre",
    replacement: (_, node) => `\n\n\`\`\`\n${node.textContent?.trimEnd()}\n\`\`\`\n\n`,
  })
  .addRule("row", { filter: "tr", replacement: (cells) => `\n|${cells}\n` })
  .addRule("cell", { filter: ["th", "td"], replacement: (cell) => ` ${cell.trim().replace(/\n+/g, " ")} |` });
// The text is read, never rendered, and a backslash in `snake_case` would be copied into code.
turndown.escape = (plain) => plain;

void text(process.stdin).then((html) => process.stdout.write(turndown.turndown(html)));
