import { Fault } from "../../core/fault.ts";
import { hashOf } from "../../core/text.ts";
import type { OpenCall } from "../../journal/agent-state.ts";

/** The longest cycle of steps that is noticed. */
const REMEMBERED_STEPS = 4;

const WARNING =
  "You have repeated the same calls several times with the same results. Try something different, or end your turn and say what blocks you.";

/** Notices steps that only repeat recent calls and get the same results. */
export class RepeatGuard {
  private readonly recent: string[] = [];
  private repeats = 0;

  constructor(private readonly maxRepeats: number) {}

  /** Returns a warning for the model half-way to the limit, and throws at it. */
  check(step: readonly OpenCall[]): string | undefined {
    const signature = hashOf(JSON.stringify(step.map(({ call, result }) => [call.name, call.input, result?.text])));
    this.repeats = this.recent.includes(signature) ? this.repeats + 1 : 0;
    if (this.recent.push(signature) > REMEMBERED_STEPS) this.recent.shift();
    if (this.repeats >= this.maxRepeats) {
      throw new Fault(
        "no_progress",
        `Stopped at the limit of ${this.maxRepeats} steps that repeat a call and its result.`,
        {
          remedy: "Tell the agent what to try instead, or raise limits.maxRepeats.",
        },
      );
    }
    return this.repeats === Math.ceil(this.maxRepeats / 2) ? WARNING : undefined;
  }
}
