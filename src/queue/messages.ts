// All that crosses the queue. It comes from another machine, so each side parses what it reads.
import * as z from "zod";
import { Fault } from "../core/fault.ts";
import { TaskResult } from "../journal/batch-records.ts";
import { JournalEvent, StoredFault } from "../journal/records.ts";

/** Changes whenever the meaning of anything here does. */
export const FORMAT = 2;

const MIB = 1024 * 1024;
export const LIMITS = { code: 256 * MIB, work: 32 * MIB, transcript: 64 * MIB };

export const tooLarge = (what: string, limit: number, remedy: string): Fault =>
  new Fault("bad_input", `${what} is over the queue's limit of ${limit / MIB} MiB.`, { remedy });

const Commit = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
/** Inside a repository, from its root. */
const Folder = z.string().refine((path) => !/^\/|\0|(^|\/)\.(\.|git)(\/|$)/i.test(path), "leaves the repository");
/** Only over the network, and with no password: a path would be the worker's own disk. */
export const Remote = z
  .string()
  .regex(/^((https?|git):\/\/|ssh:\/\/(\w[\w.-]*@)?)\w[\w.:-]*\/[^\s@?#]+$|^\w[\w.-]*@\w[\w.-]*:[\w~/][^\s@:]*$/);

/** A record with no id in it. `below` is "" for the task's agent, ".2" for a subagent, and null for the task's own. */
export const Line = z.object({
  below: z
    .string()
    .regex(/^(\.\d+)*$/)
    .nullable(),
  at: z.number(),
  event: JournalEvent,
});
export type Line = z.infer<typeof Line>;

/** Commits that a remote has. A worker's credentials may reach more than the submitter's, hence the `proof`. */
export const Origin = z.object({ url: Remote, commits: z.tuple([Commit], Commit), proof: z.string() });
export type Origin = z.infer<typeof Origin>;

/** A commit, and how to get it: from `origin` as far as that has it, and the rest from a pack in the queue. */
export const Code = z.object({
  head: Commit,
  origin: Origin.optional(),
  /** Where the history of a shallow clone ends. */
  shallow: z.array(Commit),
});
export type Code = z.infer<typeof Code>;

/** Read first and alone, so that a worker can say why it refuses the rest. */
export const JobEnvelope = z.object({ board: z.string().regex(/^[\w-]+$/) });

export const Job = JobEnvelope.extend({
  format: z.literal(FORMAT, "the submitter and the worker are different versions"),
  task: z.object({
    id: z.string(),
    prompt: z.string(),
    cwd: Folder,
    verify: z.string().optional(),
    setup: z.string().optional(),
    model: z.string().optional(),
  }),
  project: Folder,
  code: Code,
  /** The work and the answers of the tasks that it comes after. */
  commits: z.array(Commit),
  answers: z.array(z.string()),
  /** Where an earlier worker was stopped: its files, and its transcript. */
  unfinished: z.object({ commit: Commit, lines: z.array(Line) }).optional(),
});
export type Job = z.infer<typeof Job>;

/** The same for all jobs of a batch, and read as each begins, so that a later run's flags reach those still queued. */
export const Rules = z.object({
  /** Which run of the batch wrote them. */
  run: z.string(),
  settings: z.array(z.object({ path: z.array(z.string()), value: z.unknown() })),
  attempts: z.int().min(1),
  retryModel: z.string().optional(),
  schema: z.unknown().optional(),
});
export type Rules = z.infer<typeof Rules>;

/** For a batch, or for one job. `messages` only grows. */
export const Orders = z.object({ isPaused: z.boolean(), messages: z.array(z.string()) });
export type Orders = z.infer<typeof Orders>;

export const Ending = z.object({
  result: TaskResult,
  cause: z.string().optional(),
  fault: StoredFault.optional(),
  /** Of a stopped task too. */
  commit: Commit.optional(),
  /** The worker could not get the code, and did nothing. */
  lacksCode: z.boolean().optional(),
});
export type Ending = z.infer<typeof Ending>;

/** What has happened since a worker's last report on a job. */
export const Report = z.object({
  /** Each start of a job has a higher one. */
  lease: z.number(),
  run: z.string(),
  worker: z.string(),
  slots: z.int().min(1),
  /** Since the worker took the job. Its first report comes only once it has the code. */
  heldMs: z.number(),
  /** It went on from the job's `unfinished`. */
  goesOn: z.boolean(),
  /** How many lines came before these under this lease. */
  from: z.int().min(0),
  lines: z.array(Line),
  notices: z.array(z.string()),
  doing: z.string(),
  ending: Ending.optional(),
});
export type Report = z.infer<typeof Report>;

export function parsed<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [issue] = error.issues;
  throw new Fault("queue_failed", `${what} cannot be read: ${issue?.path.join(".")}: ${issue?.message}.`, {
    remedy: "Run the same version of runtime on the submitter and on every worker.",
  });
}

export const packOf = ({ head, origin }: Code): `code:${string}` =>
  `code:${[head, ...(origin?.commits ?? [])].join("-")}`;
