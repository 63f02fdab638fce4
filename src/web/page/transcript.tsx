import { useMemo } from "preact/hooks";
import { type Step, stepsOf } from "../../client/steps.ts";
import type { Entry } from "../../client/transcript.ts";
import { duration } from "../../core/figures.ts";
import { Patch } from "./patch.tsx";

export function Transcript({ entries }: { entries: Entry[] }) {
  return useMemo(() => <Steps steps={stepsOf(entries)} />, [entries]);
}

function Steps({ steps }: { steps: Step[] }) {
  return (
    <div class="steps">
      {steps.map((step, at) => {
        const { entry } = step;
        if (entry.type === "call") return <Call key={at} {...step} />;
        return entry.type === "check" ? <Check key={at} entry={entry} /> : <Said key={at} entry={entry} />;
      })}
    </div>
  );
}

const Said = ({ entry }: { entry: Entry }) => (
  <div class={`said ${entry.type} ${entry.isError ? "bad" : ""}`}>
    {entry.title && <h3>{entry.title}</h3>}
    {entry.text}
  </div>
);

function Call({ entry, below }: Step) {
  const find = (type: Entry["type"]) => below.find((step) => step.entry.type === type);
  const [result, subagent] = [find("result")?.entry, find("agent")];
  const notes = below.filter((step) => step.entry.type === "note");
  return (
    <>
      <details class={result ? (result.isError ? "failed" : "done") : "running"}>
        <summary>
          <code>{entry.title}</code>
          <span class="quiet">
            {result && [result.title, duration(result.durationMs ?? 0)].filter(Boolean).join(" · ")}
          </span>
        </summary>
        {subagent && <Steps steps={subagent.below} />}
        {result?.diff ? <Patch text={result.diff} /> : !subagent && <pre class="quiet">{entry.text}</pre>}
        {result && !result.diff && (!subagent || result.isError) && <pre>{result.text}</pre>}
      </details>
      {notes.map((note, at) => (
        <Said key={at} entry={note.entry} />
      ))}
    </>
  );
}

export function Check({ entry, isOpen }: { entry: Entry; isOpen?: boolean }) {
  return (
    <details class={entry.isError ? "failed" : "verified"} open={isOpen}>
      <summary>
        <b>{entry.title}</b>
        <span class="quiet">{duration(entry.durationMs ?? 0)}</span>
      </summary>
      <pre>{entry.text || "It printed nothing."}</pre>
    </details>
  );
}
