// Changes to JSON with comments that leave the rest of the text as it is.
import { applyEdits, createScanner, modify, type Node, stripComments } from "jsonc-parser";

const hasComments = (text: string): boolean => stripComments(text) !== text;

/** Throws when the path leads through something that is no object. */
export function withValue(text: string, path: string[], value: unknown, earlier: unknown): string {
  // A list that only grows is extended, since replacing it would drop the comments inside.
  const grows = Array.isArray(earlier) && Array.isArray(value) && earlier.every((item, at) => item === value[at]);
  const changes = grows
    ? value.slice(earlier.length).map((item) => ({ at: [...path, -1], item }))
    : [{ at: path, item: value }];
  const options = {
    formattingOptions: { insertSpaces: !/^\t/m.test(text), tabSize: 2, eol: text.includes("\r\n") ? "\r\n" : "\n" },
    // A key added last would come between the previous key and the comment at the end of its line.
    getInsertionIndex: hasComments(text) ? (): number => 0 : undefined,
  };
  return changes.reduce(
    (now, { at, item }) => applyEdits(now, modify(now, at, item, options)),
    text.trim() ? text : "{}\n",
  );
}

const endOf = (node: Node): number => node.offset + node.length;

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/**
 * Removes a value, with its key and any section that this leaves empty. The library's own removal also takes the
 * comments on either side.
 */
export function withoutNode(text: string, value: Node): string {
  const node = value.parent?.type === "property" ? value.parent : value;
  const { parent } = node;
  const siblings = parent?.children ?? [];
  if (parent?.parent && siblings.length === 1 && !hasComments(text.slice(parent.offset, endOf(parent)))) {
    return withoutNode(text, parent);
  }
  let [before, after] = [text.slice(0, node.offset), text.slice(endOf(node))];
  const ownComma = commaAfter(text, node);
  const previous = siblings.at(-2);
  if (ownComma !== undefined)
    after = text.slice(endOf(node), ownComma) + text.slice(ownComma + 1).replace(/^[ \t]+/, "");
  else if (previous) {
    const comma = commaAfter(text, previous) as number;
    before = text.slice(0, comma) + text.slice(comma + 1, node.offset).replace(/(?<!\n[ \t]*) $/, "");
  }
  const hadOwnLine = /^[ \t]*\r?\n/.test(after);
  return (hadOwnLine ? before.replace(/(\r?\n)?[ \t]*$/, "") : before) + after;
}
