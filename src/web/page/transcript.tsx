import { useMemo } from "preact/hooks";
import { duration } from "../../core/figures.ts";
import type { Entry } from "../api.ts";
import { Patch } from "./patch.tsx";

interface Step {
  entry: Entry;
  result?: Entry;
  /** Of the subagent that this call started. */
  below: Step[];
}

/** Puts each result, and each subagent's steps, with the call that it answers. */
function stepsOf(entries: readonly Entry[]): Step[] {
  const top: Step[] = [];
  const subagents = new Map<string, Step[]>();
  const calls = new Map<string, Step>();
  for (const entry of entries) {
    const { type, agent, callId } = entry;
    const caller = type === "agent" ? agent.slice(0, agent.lastIndexOf(".")) : agent;
    const call = calls.get(`${caller} ${callId}`);
    if (call && type === "agent") subagents.set(agent, call.below);
    else if (call && type === "result") call.result = entry;
    else {
      const step = { entry, below: [] };
      if (type === "call") calls.set(`${agent} ${callId}`, step);
      (subagents.get(agent) ?? top).push(step);
    }
  }
  return top;
}

export function Transcript({ entries }: { entries: Entry[] }) {
  return useMemo(() => <Steps steps={stepsOf(entries)} />, [entries]);
}

function Steps({ steps }: { steps: Step[] }) {
  return (
    <div class="steps">
      {steps.map((step, at) => {
        const { entry } = step;
        if (entry.type === "call") return <Call key={at} {...step} />;
        if (entry.type === "check") return <Check key={at} entry={entry} />;
        return (
          <div key={at} class={`said ${entry.type} ${entry.isError ? "bad" : ""}`}>
            {entry.title && <h3>{entry.title}</h3>}
            {entry.text}
          </div>
        );
      })}
    </div>
  );
}

function Call({ entry, result, below }: Step) {
  return (
    <details class={result ? (result.isError ? "failed" : "done") : "running"}>
      <summary>
        <code>{entry.title}</code>
        <span class="quiet">
          {result && [result.title, duration(result.durationMs ?? 0)].filter(Boolean).join(" · ")}
        </span>
      </summary>
      {below.length > 0 && <Steps steps={below} />}
      {result?.diff ? <Patch text={result.diff} /> : below.length === 0 && <pre class="quiet">{entry.text}</pre>}
      {result && !result.diff && (below.length === 0 || result.isError) && <pre>{result.text}</pre>}
    </details>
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
