// Names that every provider accepts. Each depends only on the settings and on its own server, so it is the same
// on every start, whichever other servers are up.
import { hashOf } from "../core/text.ts";

const MAX_NAME = 64;
const MAX_SERVER_NAME = 32;
const HASH_CHARS = 8;

const validChars = (name: string): string => name.replace(/[^\w-]/g, "_");

/** A name stays as it is where it can. One that would be too long, or become another's, ends in a hash. */
function shorten(names: readonly string[], maxChars: number, clean: (name: string) => string): Map<string, string> {
  const uses = new Map<string, number>();
  for (const name of names) uses.set(clean(name), (uses.get(clean(name)) ?? 0) + 1);
  return new Map(
    names.map((name) => {
      const plain = clean(name);
      const fits = plain !== "" && plain.length <= maxChars && (plain === name || uses.get(plain) === 1);
      return [name, fits ? plain : `${plain.slice(0, maxChars - HASH_CHARS - 1)}-${hashOf(name).slice(0, HASH_CHARS)}`];
    }),
  );
}

/** Server → the start of its tools' names. A server's part holds no `__`, so no two servers' tools can collide. */
export function prefixesOf(servers: readonly string[]): Map<string, string> {
  const clean = (name: string): string => validChars(name).replace(/_+/g, "_").replace(/_$/, "");
  return new Map([...shorten(servers, MAX_SERVER_NAME, clean)].map(([name, short]) => [name, `mcp__${short}__`]));
}

/** A server's own name for a tool → the name that the model gets. */
export const offeredNames = (prefix: string, tools: readonly string[]): Map<string, string> =>
  new Map([...shorten(tools, MAX_NAME - prefix.length, validChars)].map(([name, short]) => [name, prefix + short]));
