// One budget for all workers. Amounts in Redis are whole numbers: tokens, and billionths of a dollar.
import { setTimeout as sleep } from "node:timers/promises";
import { randomId } from "../core/ids.ts";
import { NO_USAGE, type Usage } from "../core/usage.ts";
import { abortable } from "../core/waiting.ts";
import { Budget, type BudgetLimits, type Reservation, type WorstCase } from "../orchestrator/traffic/budget.ts";
import { priced } from "../orchestrator/traffic/cost.ts";
import type { Board } from "./board.ts";

const NANO = 1e9;
const RETRY_MS = 200;

type Amounts = [usd: number, tokens: number];

const amountsOf = ({ costUsd, inputTokens, outputTokens }: Usage): Amounts => [
  Math.round((costUsd ?? 0) * NANO),
  inputTokens + outputTokens,
];
const usageOf = ([usd, tokens]: Amounts): Usage => ({ ...NO_USAGE, inputTokens: tokens, costUsd: usd / NANO });

/** A worker keeps this key from expiring for as long as it lives. */
export const pulseKey = (workerId: string): string => `runtime:pulse:${workerId}`;

const COMMON = `
local function total(name) return tonumber(redis.call("HGET", spending, name) or 0) end
local function add(name, usd, tokens)
  redis.call("HINCRBY", spending, name .. ":usd", string.format("%d", usd))
  redis.call("HINCRBY", spending, name .. ":tokens", string.format("%d", tokens))
end
local function release(id, isLost)
  local stored = redis.call("HGET", reservations, id)
  if not stored then return end
  local held = cjson.decode(stored)
  redis.call("HDEL", reservations, id)
  add("reserved", -held.worst[1], -held.worst[2])
  -- The provider bills a request that died with its worker. What is known of it is the prompt.
  if isLost then add("used", held.prompt[1], held.prompt[2]) end
end
`;

const RESERVE = `${COMMON}
local id, held, limits = ARGV[1], cjson.decode(ARGV[2]), cjson.decode(ARGV[3])
local function fits(at, unit)
  return limits[at] == cjson.null or total("used:" .. unit) + total("reserved:" .. unit) + held.worst[at] <= limits[at]
end
if redis.call("HEXISTS", reservations, id) == 1 then return nil end
-- With no state, the batch is over or Redis has lost it, and what was spent is not known.
if redis.call("EXISTS", state) == 0 then return {0, 0} end
if fits(1, "usd") and fits(2, "tokens") then
  redis.call("HSET", reservations, id, ARGV[2])
  add("reserved", held.worst[1], held.worst[2])
  return nil
end
local now = redis.call("TIME")[1]
if redis.call("HGET", spending, "swept") ~= now then
  redis.call("HSET", spending, "swept", now)
  for _, other in ipairs(redis.call("HKEYS", reservations)) do
    if redis.call("EXISTS", cjson.decode(redis.call("HGET", reservations, other)).pulse) == 0 then release(other, true) end
  end
end
return {total("used:usd"), total("used:tokens")}`;

// It is given a job's total, so that a charge that is sent twice counts once, and one that is lost is made up.
const CHARGE = `${COMMON}
local payer, usd, tokens = unpack(ARGV)
if redis.call("EXISTS", state) == 0 then return end
usd, tokens = usd - total(payer .. ":usd"), tokens - total(payer .. ":tokens")
add("used", usd, tokens)
add(payer, usd, tokens)`;

const RAISE = `${COMMON}
add("used", math.max(0, ARGV[1] - total("used:usd")), math.max(0, ARGV[2] - total("used:tokens")))`;

const CLOSE = `${COMMON}
for _, id in ipairs(redis.call("HKEYS", reservations)) do release(id, true) end
return {total("used:usd"), total("used:tokens")}`;

/** Makes Redis count at least what the submitter's journal does. */
export const raiseSpending = (board: Board, journaled: Usage): Promise<void> =>
  board.run(RAISE, ...amountsOf(journaled));

/** Once no job runs: what was spent that the journal lacks, because its worker died first. */
export async function unreportedSpending(board: Board, journaled: Usage): Promise<Usage | undefined> {
  const [[usd, tokens], known] = [await board.run<Amounts>(CLOSE), amountsOf(journaled)];
  return tokens > known[1] ? usageOf([Math.max(0, usd - known[0]), tokens - known[1]]) : undefined;
}

/** One job's hold on its batch's budget. */
export class SharedBudget extends Budget {
  private readonly id = randomId() + randomId();
  private count = 0;
  /** By all workers, when Redis last said. */
  private usedByAll: Amounts = [0, 0];

  constructor(
    private readonly batchLimits: BudgetLimits,
    private readonly board: Board,
    private readonly workerId: string,
  ) {
    super(batchLimits, NO_USAGE);
  }

  override charge(usage: Usage): void {
    super.charge(usage);
    this.board.run(CHARGE, this.id, ...amountsOf(this.spent)).catch(() => {});
  }

  override async reserve(claim: WorstCase, signal: AbortSignal, onWait: () => void): Promise<Reservation> {
    const { board, batchLimits: limits } = this;
    if (!this.isLimited) return super.reserve(claim, signal, onWait);
    const id = `${this.id}.${this.count++}`;
    const release = (): void => void board.run(`${COMMON} release(ARGV[1])`, id).catch(() => {});
    const prompt = amountsOf(priced({ ...NO_USAGE, inputTokens: claim.inputTokens }, claim.facts.price));
    const ceilings = JSON.stringify([limits.usd && Math.ceil(limits.usd * NANO), limits.tokens]);
    try {
      for (;;) {
        // What it could have if it were alone. Redis then says whether the others leave room for that.
        const alone = await new Budget(limits, usageOf(this.usedByAll)).reserve(claim, signal, onWait);
        const worst = [Math.floor(alone.reserved.usd * NANO), alone.reserved.tokens];
        const held = JSON.stringify({ worst, prompt, pulse: pulseKey(this.workerId) });
        const used = await abortable(board.run<Amounts | null>(RESERVE, id, held, ceilings), signal);
        if (!used) return { ...alone, release };
        onWait();
        if (used.join() === this.usedByAll.join()) await abortable(sleep(RETRY_MS * (0.5 + Math.random())), signal);
        this.usedByAll = used;
      }
    } catch (error) {
      release();
      throw error;
    }
  }
}
