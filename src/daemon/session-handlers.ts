import { Fault } from "../core/fault.ts";
import { crewOf, isOfBatch } from "../core/ids.ts";
import type { Todo } from "../core/messages.ts";
import type { Undone } from "../core/undone.ts";
import type { Usage } from "../core/usage.ts";
import { INTERRUPTED } from "../orchestrator/agent.ts";
import { holdSession } from "../orchestrator/open-session.ts";
import { Session, stillWorking } from "../orchestrator/session.ts";
import type { Mode } from "../settings/schema.ts";
import { claim } from "../state/claims.ts";
import type { Handlers } from "./handlers.ts";
import type { Visitor } from "./visitor.ts";

export interface SessionInfo {
  model: string;
  mode: Mode;
  contextWindowTokens: number;
  tools: string[];
  agentTypes: { name: string; description: string }[];
  /** What a prompt may start with, after a slash. The host expands it. */
  commands: { name: string; kind: "command" | "skill"; description: string; argumentHint?: string }[];
  todos: Todo[];
  usage: Usage;
  notices: string[];
  /** Its last turn could be resumed. */
  isUnfinished: boolean;
}

function infoOf({ crew, isUnfinished }: Session): SessionInfo {
  const { setup, history } = crew;
  const { endpoint, facts } = setup.model();
  return {
    model: endpoint.model,
    mode: setup.mode,
    contextWindowTokens: facts.contextTokens,
    tools: setup.profile.tools.names,
    agentTypes: setup.agentTypes.map(({ name, description }) => ({ name, description })),
    commands: setup.extensions.skills
      .filter(({ isForUser }) => isForUser)
      .map(({ name, kind, description, argumentHint }) => ({ name, kind, description, argumentHint })),
    todos: history.agents.get(crew.id)?.todos ?? [],
    usage: history.spent,
    notices: setup.notices,
    isUnfinished,
  };
}

function sessionOf(id: string, visitor: Visitor): Session {
  const resident = visitor.resident(id);
  if (resident instanceof Session) return resident;
  throw new Fault("bad_usage", `${id} is a batch, not a session.`, {
    remedy: "Use `runtime send` to reach its tasks.",
  });
}

export const sessionHandlers = {
  async "session.open"(options, visitor) {
    const hold = await holdSession(visitor.host, { ...options, tools: visitor.tools });
    try {
      return { ...infoOf(hold.resident), ...visitor.attach(hold.resident.crew.id, hold, options.canAnswer) };
    } catch (error) {
      await hold.release();
      throw error;
    }
  },
  "session.submit": ({ id, order, context }, visitor) => sessionOf(id, visitor).submit(order, context, visitor),
  /** A host that is no daemon is there for one command alone, and must be free to leave. */
  "session.withdraw"({ id }, visitor) {
    const session = sessionOf(id, visitor);
    return visitor.host.isDaemon ? session.withdraw(visitor) : session.stop(INTERRUPTED);
  },
  /** With a context, or flags over the present one, those settings take hold; a running turn keeps its model to its end. */
  "session.configure"({ id, context, flags }, visitor) {
    const session = sessionOf(id, visitor);
    const base = context ?? session.crew.setup.loaded.context;
    if (context || flags) session.crew.setups.reload({ ...base, flags: { ...base.flags, ...flags } });
    return infoOf(session);
  },
  async undo({ id, context }, { host }): Promise<Undone> {
    if (!isOfBatch(id)) {
      const { resident, release } = await holdSession(host, { id: crewOf(id), context });
      return resident.undo(id).finally(release);
    }
    const held = await claim(host.home, crewOf(id), host.presence);
    if (!("release" in held)) throw stillWorking(crewOf(id));
    const { undoTurn } = await import("../orchestrator/undo.ts");
    return undoTurn(host, id).finally(held.release);
  },
} satisfies Partial<Handlers>;
