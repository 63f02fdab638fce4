import { Fault } from "../core/fault.ts";

export const hostLost = (sessionId: string): Fault =>
  new Fault("daemon_unavailable", "The session's host went away.", {
    remedy: `Nothing finished is lost: go on with \`runtime start --resume ${sessionId}\`.`,
  });
