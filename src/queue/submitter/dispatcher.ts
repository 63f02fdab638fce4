// One run of a batch whose tasks go to workers. The ordinary scheduler still decides which task goes when.
import type { Dispatch, OpenDispatch, Run } from "../../batch/dispatch.ts";
import { Problems } from "../../batch/input/rows.ts";
import type { Placement } from "../../batch/placement.ts";
import type { BatchSpec } from "../../batch/spec.ts";
import { isSameTask } from "../../batch/starts.ts";
import { fingerprintOf, type Task } from "../../batch/task.ts";
import { Fault, type FaultData, messageOf } from "../../core/fault.ts";
import type { Usage } from "../../core/usage.ts";
import { atMost, connect, PARTING_MS } from "../connection.ts";
import { settingsToSend } from "../rights.ts";
import { raiseSpending, unreportedSpending } from "../shared-budget.ts";
import { Desk } from "./desk.ts";
import { RemoteRun } from "./remote-run.ts";
import { Shipping } from "./shipping.ts";
import { Ticket } from "./ticket.ts";

const AUDIT_MS = 10_000;
const UNREPORTED: FaultData = {
  code: "worker_lost",
  message: "Spent by workers that could not report it.",
  remedy: "",
};

export const openDispatcher: OpenDispatch = async (rules, spec, todo, placement) => {
  const { crew, ledger, workshop } = rules;
  refuseWhatIsLocal(spec, todo, placement);
  const left = todo.flatMap((task) => {
    const entry = ledger.entries.get(task.id);
    const terms = { fingerprint: fingerprintOf(task, spec.schema), checkout: placement.checkoutOf(task) };
    return entry?.progress?.isQueued && isSameTask(entry, terms) ? [entry] : [];
  });
  const tickets = await Ticket.recall(rules, left);
  const redis = await connect(spec.queue ?? "", crew.setup.loaded.context, (text) => crew.notify(text));
  const desk = new Desk(rules, redis);
  const dispatcher = new Dispatcher(desk, spec, placement, tickets);
  try {
    for (const checkout of new Set(todo.map((task) => placement.checkoutOf(task) ?? ""))) {
      const shipping = new Shipping(await workshop.repository(checkout), desk.board, crew.services.home);
      dispatcher.shippings.set(checkout, shipping);
      await shipping.ready();
    }
    await dispatcher.publish();
    await desk.board.liftHalt();
    // Some hosted servers do not list their clients.
    if (todo.length > 0 && (await desk.queue.getWorkersCount().catch(() => 1)) === 0) {
      dispatcher.notices.push("No worker is connected. Tasks wait until you start one: runtime worker --queue URL");
    }
  } catch (error) {
    desk.close();
    if (error instanceof Fault) throw error;
    throw new Fault("bad_settings", `The queue refused the batch: ${messageOf(error)}`, { remedy: "Check Redis." });
  }
  redis.on("ready", () => dispatcher.checkUp());
  return dispatcher;
};

class Dispatcher implements Dispatch {
  readonly notices: string[] = [];
  /** By checkout. */
  readonly shippings = new Map<string, Shipping>();
  /** By task: those of earlier runs, until their turn. */
  private readonly left: Map<string, Ticket>;
  private timer?: NodeJS.Timeout;
  private isChecking = false;

  constructor(
    private readonly desk: Desk,
    private readonly spec: BatchSpec,
    private readonly placement: Placement,
    left: readonly Ticket[],
  ) {
    this.left = new Map(left.map((ticket) => [ticket.taskId, ticket]));
    for (const ticket of left) if (ticket.job) desk.tickets.set(ticket.job, ticket);
  }

  get width(): number {
    return [...this.desk.slots.values()].reduce((sum, slots) => sum + slots, 0);
  }

  get isCutOff(): boolean {
    return this.desk.redis.status !== "ready";
  }

  start(): void {
    void this.desk.readMail();
    this.timer = setInterval(() => this.checkUp(), AUDIT_MS);
    this.checkUp();
  }

  runOf(task: Task): Run {
    const { desk } = this;
    const ticket = this.left.get(task.id) ?? new Ticket(desk.rules, task.id);
    this.left.delete(task.id);
    return new RemoteRun(desk, task, ticket, this.shippings.get(this.placement.checkoutOf(task) ?? "") as Shipping);
  }

  passOnOrders(): void {
    this.orderAll().catch(() => {});
    for (const run of this.desk.runs) run.passOnOrders();
  }

  /** Writes all that workers need, again and again, since Redis may come back without it. Spending goes first. */
  async publish(): Promise<void> {
    const { board, run, rules } = this.desk;
    const { setup, history } = rules.crew;
    const { attempts, retryModel, schema } = this.spec;
    const settings = settingsToSend(setup.loaded, setup.mode);
    await Promise.all([
      raiseSpending(board, history.spent),
      board.setRules({ run, settings, attempts, retryModel, schema }),
      this.orderAll(),
    ]);
  }

  checkUp(): void {
    if (this.isChecking) return;
    this.isChecking = true;
    void this.publish()
      .then(() => this.desk.audit())
      .catch(() => {})
      .then(() => {
        this.isChecking = false;
      });
  }

  async close(): Promise<void> {
    const { board, tickets, rules } = this.desk;
    const { crew } = rules;
    clearInterval(this.timer);
    for (const ticket of this.left.values()) this.desk.withdraw(ticket);
    let usage: Usage | undefined;
    const finish = async (): Promise<void> => {
      // What may still be running or unread stays, for the next run.
      if (tickets.size > 0) return void (await board.wanted());
      usage = await unreportedSpending(board, crew.history.spent);
      await board.remove();
    };
    await atMost(PARTING_MS, finish());
    if (usage) crew.record(crew.id, { type: "model.failed", error: UNREPORTED, usage, durationMs: 0 });
    this.desk.close();
  }

  private orderAll(): Promise<void> {
    const { crew, ledger } = this.desk.rules;
    return this.desk.board.orderAll({ isPaused: crew.pauses.has(crew.id), messages: ledger.corrections });
  }
}

function refuseWhatIsLocal(spec: BatchSpec, todo: readonly Task[], placement: Placement): void {
  const flags = {
    "--isolation none": spec.isolation === "none",
    "--share": spec.share.length > 0,
    "--wait-for-approvals": spec.waitsForApprovals,
    "--replay": spec.replay !== undefined,
  };
  const [flag] = Object.entries(flags).find(([, isGiven]) => isGiven) ?? [];
  if (flag) {
    throw new Fault("bad_usage", `${flag} cannot be used with --queue: workers share nothing with this machine.`, {
      remedy: "Leave one of them out.",
    });
  }
  const problems = new Problems();
  for (const cwd of new Set(todo.filter((task) => !placement.checkoutOf(task)).map(({ cwd }) => cwd))) {
    problems.add(cwd, "in no git repository, so workers cannot get it");
  }
  problems.throwIfAny("The batch");
}
