// What a batch keeps in Redis beside its jobs. Each script may run twice, since ioredis resends after a lost connection.
import type { Redis } from "ioredis";
import type { FaultData } from "../core/fault.ts";
import { NUDGES, QUEUE_NAME } from "./connection.ts";
import type { Orders, Rules } from "./messages.ts";

/**
 * - state: the `rules`, the batch's `orders`, and a `halt` that would stop every task
 * - wanted: job → its orders, until it has ended or is withdrawn
 * - leases: job → its latest start, the only one that may report
 * - mail: the reports, each deleted once the submitter's journal has it
 * - packs: git objects on their way in either direction
 * - spending, reservations: see shared-budget.ts
 */
const KEYS = ["state", "wanted", "leases", "mail", "packs", "spending", "reservations"] as const;

const BEGIN = `
local job = ARGV[1]
local rules = redis.call("HGET", state, "rules")
if not rules or redis.call("HEXISTS", wanted, job) == 0 then return nil end
local earlier, now = tonumber(redis.call("HGET", leases, job) or 0), redis.call("TIME")
-- By the clock, so that it still rises after Redis has lost its latest writes.
local lease = math.max(earlier + 1, now[1] * 1000 + math.floor(now[2] / 1000))
redis.call("HSET", leases, job, lease)
return {lease, earlier, rules, redis.call("HGET", state, "halt")}`;

const REPORT = `
local job, lease, report, isLast, pack = unpack(ARGV)
if redis.call("HGET", leases, job) ~= lease then return 0 end
if pack ~= "" then redis.call("HSET", packs, "from:" .. job, pack) end
redis.call("XADD", mail, "*", "job", job, "report", report)
if isLast == "true" then
  redis.call("HDEL", wanted, job)
  redis.call("HDEL", leases, job)
end
return 1`;

const HALT = `
local rules = redis.call("HGET", state, "rules")
if rules and cjson.decode(rules).run == ARGV[1] then redis.call("HSETNX", state, "halt", ARGV[2]) end`;

const LOOK = `
return {redis.call("HGET", leases, ARGV[1]), redis.call("HGET", wanted, ARGV[1]), redis.call("HGET", state, "orders")}`;

const ORDER = `
if redis.call("HEXISTS", wanted, ARGV[1]) == 1 then redis.call("HSET", wanted, ARGV[1], ARGV[2]) end
redis.call("PUBLISH", "${NUDGES}", "")`;

// That a job is gone is said by mail too, so that it is read after any report that the job made.
const WITHDRAW = `
local job = ARGV[1]
redis.call("HDEL", wanted, job)
if redis.call("HEXISTS", leases, job) == 1 then redis.call("PUBLISH", "${NUDGES}", "")
else redis.call("XADD", mail, "*", "job", job) end`;

const AUDIT = `
for _, job in ipairs(ARGV) do
  if redis.call("HEXISTS", wanted, job) == 0 or redis.call("EXISTS", "bull:${QUEUE_NAME}:" .. job) == 0 then
    redis.call("XADD", mail, "*", "job", job)
  end
end`;

const FORGET = `
local job = ARGV[1]
redis.call("HDEL", wanted, job)
redis.call("HDEL", leases, job)
redis.call("HDEL", packs, "to:" .. job, "from:" .. job)`;

/** Names a pack: of a batch's code, of what one job starts from, or of what it made. */
type PackName = `${"code" | "to" | "from"}:${string}`;

export interface Begun {
  lease: number;
  /** Another worker began it before. */
  isAgain: boolean;
  /** The rest is still to be parsed. */
  rules: Pick<Rules, "run">;
  /** A fault, as JSON. */
  halt: string | null;
}

export interface Letter {
  id: string;
  job: string;
  /** With none, the job is gone. */
  report?: string;
}

export class Board {
  private readonly keys: string[];

  constructor(
    private readonly redis: Redis,
    readonly name: string,
  ) {
    this.keys = KEYS.map((key) => this.key(key));
  }

  private key(key: (typeof KEYS)[number]): string {
    return `runtime:${this.name}:${key}`;
  }

  /** Runs Lua in which each of the batch's keys is a variable. The caller knows what its script returns. */
  run<Reply>(script: string, ...args: (string | number | Buffer)[]): Promise<Reply> {
    const source = `local ${KEYS.join(", ")} = unpack(KEYS)\n${script}`;
    return this.redis.eval(source, KEYS.length, ...this.keys, ...args) as Promise<Reply>;
  }

  /** Nothing when the job is no longer wanted. */
  async begin(job: string): Promise<Begun | undefined> {
    const reply = await this.run<[number, number, string, string | null] | null>(BEGIN, job);
    if (!reply) return undefined;
    const [lease, earlier, rules, halt] = reply;
    return { lease, isAgain: earlier > 0, rules: JSON.parse(rules), halt };
  }

  /** False when the lease has passed to another, and nothing was taken. */
  async report(job: string, lease: number, report: string, isLast: boolean, pack?: Buffer): Promise<boolean> {
    return (await this.run(REPORT, job, lease, report, String(isLast), pack ?? "")) === 1;
  }

  halt(run: string, fault: FaultData): Promise<void> {
    return this.run(HALT, run, JSON.stringify(fault));
  }

  look(job: string): Promise<[lease: string | null, own: string | null, batch: string | null]> {
    return this.run(LOOK, job);
  }

  async setRules(rules: Rules): Promise<void> {
    await this.redis.hset(this.key("state"), "rules", JSON.stringify(rules));
  }

  async liftHalt(): Promise<void> {
    await this.redis.hdel(this.key("state"), "halt");
  }

  async orderAll(orders: Orders): Promise<void> {
    await Promise.all([
      this.redis.hset(this.key("state"), "orders", JSON.stringify(orders)),
      this.redis.publish(NUDGES, ""),
    ]);
  }

  order(job: string, orders: Orders): Promise<void> {
    return this.run(ORDER, job, JSON.stringify(orders));
  }

  async want(job: string, orders: Orders): Promise<void> {
    await this.redis.hset(this.key("wanted"), job, JSON.stringify(orders));
  }

  wanted(): Promise<string[]> {
    return this.redis.hkeys(this.key("wanted"));
  }

  withdraw(job: string): Promise<void> {
    return this.run(WITHDRAW, job);
  }

  /** Has a letter sent for each of these that Redis no longer holds. */
  audit(jobs: readonly string[]): Promise<void> {
    return this.run(AUDIT, ...jobs);
  }

  forget(job: string): Promise<void> {
    return this.run(FORGET, job);
  }

  async putPack(name: PackName, pack: Buffer): Promise<void> {
    await this.redis.hset(this.key("packs"), name, pack);
  }

  async hasPack(name: PackName): Promise<boolean> {
    return (await this.redis.hexists(this.key("packs"), name)) === 1;
  }

  pack(name: PackName): Promise<Buffer | null> {
    return this.redis.hgetBuffer(this.key("packs"), name);
  }

  /** Waits a while for letters later than `after`, blocking `reader`. */
  async letters(reader: Redis, after: string): Promise<Letter[]> {
    const read = await reader.xread("COUNT", 64, "BLOCK", 5000, "STREAMS", this.key("mail"), after);
    return (read?.[0]?.[1] ?? []).map(([id, [, job = "", , report]]) => ({ id, job, report }));
  }

  async discard(letters: readonly string[]): Promise<void> {
    if (letters.length > 0) await this.redis.xdel(this.key("mail"), ...letters);
  }

  async remove(): Promise<void> {
    await this.redis.unlink(...this.keys);
  }
}
