import { Fault } from "../core/fault.ts";
import { crewOf } from "../core/ids.ts";
import { version } from "../core/installation.ts";
import { statusOf } from "../orchestrator/status.ts";
import { batchHandlers } from "./batch-handlers.ts";
import type { CommandName, Params } from "./commands.ts";
import { sessionHandlers } from "./session-handlers.ts";
import type { Visitor } from "./visitor.ts";

export type Handlers = { [Name in CommandName]: (params: Params<Name>, visitor: Visitor) => unknown };

const handlers = {
  hello: () => ({ pid: process.pid, version: version() }),
  status: (_, { host }) => statusOf(host),
  stop(_, { stopHost }) {
    if (!stopHost) throw new Fault("bad_usage", "This host is no daemon.", { remedy: "Cancel its work instead." });
    stopHost();
  },
  ...sessionHandlers,
  ...batchHandlers,
  async attach({ id, canAnswer }, visitor) {
    const resident = visitor.resident(id);
    return visitor.attach(
      id,
      await visitor.host.hold(crewOf(id), async () => visitor.resident(resident.crew.id)),
      canAnswer,
    );
  },
  detach: ({ id }, visitor) => visitor.detach(id),
  "stop-answering"({ id }, visitor) {
    const crew = visitor.host.find(id)?.crew;
    crew?.answerers.delete(visitor);
    if (crew?.answerers.size === 0) visitor.host.inbox.dismiss(crew);
  },
  idle: async ({ id }, { host }) => host.find(id)?.idle(),
  send: ({ id, text }, visitor) => visitor.resident(id).send(id, text),
  cancel: ({ id }, visitor) => visitor.resident(id).cancel(id),
  "approvals.list": (_, { host }) => host.inbox.groups(),
  "approvals.answer": async ({ id, answer }, { host }) => ({ answered: await host.inbox.answer(id, answer) }),
} satisfies Handlers;

export type Result<Name extends CommandName> = Awaited<ReturnType<(typeof handlers)[Name]>>;

export async function handle<Name extends CommandName>(
  name: Name,
  params: Params<Name>,
  visitor: Visitor,
): Promise<Result<Name>> {
  const table: Handlers = handlers;
  return (await table[name](params, visitor)) as Result<Name>;
}
