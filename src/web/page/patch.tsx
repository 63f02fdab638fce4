import { useMemo } from "preact/hooks";

const HUNK_KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** Neighbouring lines of one kind make one element, which keeps a long diff light. */
function runsOf(text: string): { kind: string; lines: string[] }[] {
  const runs: { kind: string; lines: string[] }[] = [];
  const lines = text.split("\n");
  let isInHeader = true;
  for (const [at, line] of lines.entries()) {
    const startsFile = line.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ") && lines[at + 2]?.startsWith("@@");
    if (line.startsWith("diff --git ") || startsFile) isInHeader = true;
    else if (line.startsWith("@@")) isInHeader = false;
    const kind = isInHeader ? "file" : (HUNK_KINDS[line.charAt(0)] ?? "");
    if (runs.at(-1)?.kind === kind) runs.at(-1)?.lines.push(line);
    else runs.push({ kind, lines: [line] });
  }
  return runs;
}

export function Patch({ text }: { text: string }) {
  return useMemo(
    () => (
      <pre class="patch">
        {runsOf(text.trimEnd()).map(({ kind, lines }, at) => (
          <span key={at} class={kind}>
            {lines.join("\n")}
          </span>
        ))}
      </pre>
    ),
    [text],
  );
}
