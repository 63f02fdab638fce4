// Reports one job's records to the submitter as they come, a few times a second at most.
import pLimit from "p-limit";
import type { Fault } from "../../core/fault.ts";
import type { Board } from "../board.ts";
import { type Ending, LIMITS, type Line, type Report, tooLarge } from "../messages.ts";

const GATHER_MS = 250;

export class Outbox {
  goesOn = false;
  doing = (): string => "getting the code";
  private lines: Line[] = [];
  private notices: string[] = [];
  private sentLines = 0;
  private bytes = 0;
  private timer?: NodeJS.Timeout;
  private isClosed = false;
  private readonly openedAt = Date.now();
  private readonly inOrder = pLimit(1);

  constructor(
    private readonly board: Board,
    private readonly job: string,
    private readonly sender: Pick<Report, "lease" | "run" | "worker" | "slots">,
    private readonly onTooLarge: (fault: Fault) => void,
  ) {}

  add(line: Line): void {
    this.bytes += Buffer.byteLength(JSON.stringify(line));
    if (this.bytes <= LIMITS.transcript) this.lines.push(line);
    else this.onTooLarge(tooLarge("Its transcript", LIMITS.transcript, "Split the task."));
    this.sendSoon();
  }

  notice(text: string): void {
    this.notices.push(text);
    this.sendSoon();
  }

  sendSoon(): void {
    if (this.isClosed) return;
    // What Redis refuses now goes with the next report.
    this.timer ??= setTimeout(() => this.send().catch(() => {}), GATHER_MS);
  }

  /** False when the job has passed to another worker, whose result counts instead. */
  close(ending: Ending, pack?: Buffer): Promise<boolean> {
    this.isClosed = true;
    clearTimeout(this.timer);
    return this.send(ending, pack);
  }

  private send(ending?: Ending, pack?: Buffer): Promise<boolean> {
    return this.inOrder(async () => {
      this.timer = undefined;
      const { goesOn, sender, sentLines: from } = this;
      const [lines, notices] = [[...this.lines], [...this.notices]];
      const heldMs = Date.now() - this.openedAt;
      const report: Report = { ...sender, heldMs, goesOn, from, lines, notices, doing: this.doing(), ending };
      const isTaken = await this.board.report(this.job, sender.lease, JSON.stringify(report), Boolean(ending), pack);
      this.sentLines += lines.length;
      this.lines = this.lines.slice(lines.length);
      this.notices = this.notices.slice(notices.length);
      return isTaken;
    });
  }
}
