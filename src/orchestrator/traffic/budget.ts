import type { Endpoint, ModelFacts } from "../../core/endpoint.ts";
import { Fault } from "../../core/fault.ts";
import { addUsage, type Usage } from "../../core/usage.ts";
import { dearestUsd } from "./cost.ts";
import { Line } from "./line.ts";

export interface BudgetLimits {
  usd: number | null;
  tokens: number | null;
}
type Unit = keyof BudgetLimits;
const UNITS: readonly Unit[] = ["usd", "tokens"];

/** A reply capped below this would hardly hold one tool call, so paying for its prompt would be waste. */
const LEAST_OUTPUT_TOKENS = 256;

/** The worst case of one request. */
export interface WorstCase {
  endpoint: Endpoint;
  facts: ModelFacts;
  inputTokens: number;
  outputTokens: number;
}

export interface Reservation {
  /** The cap that the request must carry. */
  outputTokens: number;
  /** Set when that is less than was claimed: what to report if the reply runs into it. */
  shortfall?: Fault;
  /** The most that the request can take. */
  reserved: Record<Unit, number>;
  release(): void;
}

export function requirePrice(limits: BudgetLimits, { model }: Endpoint, facts: ModelFacts): void {
  if (limits.usd === null || facts.price) return;
  throw new Fault("bad_settings", `A budget in dollars needs a price, and none is known for the model ${model}.`, {
    remedy:
      `Add it to the "prices" setting in USD a million tokens, as in {"prices": {${JSON.stringify(model)}: ` +
      `{"input": 3, "output": 15}}}, or use limits.budgetTokens instead.`,
  });
}

/**
 * A hard limit on spending. Each request reserves its worst case first, so what is spent and what is in flight never
 * add up to more than the limit. A task's budget has its batch's as its parent, and a request must fit both.
 */
export class Budget {
  private limits: BudgetLimits;
  private charged: Usage;
  /** Apart from `spent`, whose cost turns null for good after one request with no price. */
  private readonly used: Record<Unit, number>;
  private readonly reserved = new Set<Record<Unit, number>>();
  private readonly parent: Budget | undefined;
  private readonly line = new Line<WorstCase, Reservation>(() => this.serve());

  constructor(limits: BudgetLimits, spent: Usage, parent?: Budget) {
    this.limits = limits;
    this.charged = spent;
    this.used = { usd: spent.costUsd ?? 0, tokens: spent.inputTokens + spent.outputTokens };
    this.parent = parent;
  }

  get spent(): Usage {
    return this.charged;
  }

  get isLimited(): boolean {
    return this.limits.usd !== null || this.limits.tokens !== null || (this.parent?.isLimited ?? false);
  }

  setLimits(limits: BudgetLimits): void {
    this.limits = limits;
    this.serve();
  }

  /** Call it before releasing the request's reservation, or a waiter would be given money that is gone. */
  charge(usage: Usage): void {
    this.charged = addUsage(this.charged, usage);
    this.used.usd += usage.costUsd ?? 0;
    this.used.tokens += usage.inputTokens + usage.outputTokens;
    this.parent?.charge(usage);
  }

  /** Waits while requests in flight may yet leave enough. Rejects with a spent budget's fault once they cannot. */
  async reserve(claim: WorstCase, signal: AbortSignal, onWait: () => void): Promise<Reservation> {
    const turn = this.line.join(claim, signal);
    this.serve();
    if (this.line.size > 0) onWait();
    const own = await turn;
    if (!this.parent) return own;
    try {
      const above = await this.parent.reserve({ ...claim, outputTokens: own.outputTokens }, signal, onWait);
      const release = (): void => {
        above.release();
        own.release();
      };
      return { ...above, shortfall: above.shortfall ?? own.shortfall, release };
    } catch (error) {
      own.release();
      throw error;
    }
  }

  private serve(): void {
    for (let waiter = this.line.first; waiter; waiter = this.line.first) {
      try {
        const reservation = this.tryReserve(waiter.ask);
        if (!reservation) return;
        waiter.grant(reservation);
      } catch (fault) {
        waiter.reject(fault);
      }
    }
  }

  private tryReserve(claim: WorstCase): Reservation | undefined {
    requirePrice(this.limits, claim.endpoint, claim.facts);
    const usd = dearestUsd(claim.inputTokens, claim.facts.price ?? { input: 0, output: 0 });
    const each = { usd, tokens: { input: 1, output: 1 } };
    const worst = (unit: Unit, output: number): number =>
      claim.inputTokens * each[unit].input + output * each[unit].output;
    let { outputTokens } = claim;
    let shortfall: Fault | undefined;
    for (const unit of UNITS) {
      const limit = this.limits[unit];
      if (limit === null) continue;
      let left = limit - this.used[unit];
      const least = worst(unit, Math.min(outputTokens, LEAST_OUTPUT_TOKENS));
      if (least > left) throw this.spentFault(unit, limit, least);
      for (const reserved of this.reserved) left -= reserved[unit];
      if (worst(unit, outputTokens) <= left) continue;
      // Waiting wastes nothing, while a reply that is cut short is paid for and thrown away. So shrink only when alone.
      if (this.reserved.size > 0) return undefined;
      shortfall = this.spentFault(unit, limit, worst(unit, outputTokens));
      outputTokens = Math.floor((left - worst(unit, 0)) / each[unit].output);
    }
    const reserved = { usd: worst("usd", outputTokens), tokens: worst("tokens", outputTokens) };
    this.reserved.add(reserved);
    const release = (): void => {
      this.reserved.delete(reserved);
      this.serve();
    };
    return { outputTokens, shortfall, reserved, release };
  }

  private spentFault(unit: Unit, limit: number, needed: number): Fault {
    const show = (amount: number): string =>
      unit === "usd" ? `$${Number(amount.toPrecision(4))}` : `${Math.ceil(amount)} tokens`;
    const [name, setting] = this.parent
      ? ["task's budget", { usd: "limits.taskBudgetUsd", tokens: "limits.taskBudgetTokens" }]
      : ["budget", { usd: "--budget (limits.budgetUsd)", tokens: "limits.budgetTokens" }];
    return new Fault(
      this.parent ? "task_budget_spent" : "budget_spent",
      `The ${name} of ${show(limit)} is spent: ${show(this.used[unit])} used, and the next request could take ${show(needed)}.`,
      { remedy: `Raise ${setting[unit]}, then run the same batch again or resume the session with --continue.` },
    );
  }
}
