import { connectTo } from "../../client/connect.ts";
import { SessionClient } from "../../client/session-client.ts";
import { ensureDaemon } from "../../client/start-daemon.ts";
import { stateFolder } from "../../core/home.ts";
import { print, printJson, report } from "../output.ts";
import { chosenSession, type SessionFlags } from "../session-flags.ts";
import { clientContext } from "../shared-flags.ts";
import { canDraw, isAtTerminal } from "../terminal.ts";

interface StartFlags extends SessionFlags {
  detach?: boolean;
  foreground?: boolean;
}

export async function start(flags: StartFlags): Promise<void> {
  const home = stateFolder(process.env);
  const announce = (pid: number): void =>
    flags.json ? printJson({ pid }) : print(`The daemon is running, as process ${pid}.`);
  if (flags.foreground) {
    const { runDaemon } = await import("../../daemon/daemon.ts");
    // A client that started this daemon waits for its channel to close.
    return runDaemon(home, {
      onReady: () => (process.connected ? process.disconnect() : announce(process.pid)),
      log: report,
    });
  }
  if (flags.detach) return announce((await ensureDaemon(home)).pid);

  const context = clientContext(flags);
  if (!flags.json && isAtTerminal()) await (await import("../offer-trust.ts")).offerTrust(context, home);
  const id = await chosenSession(flags, context);
  const connection = await connectTo(await ensureDaemon(home));
  if (!flags.json && canDraw()) {
    const params = { context, id, replay: flags.replay, canAnswer: true };
    return (await import("../tui/client.ts")).runClient(connection, params, { joins: false, finishesTurn: true });
  }
  const { runStdinClient, stdinCanAnswer } = await import("../stdin-client.ts");
  const canAnswer = stdinCanAnswer(flags.json);
  await runStdinClient(
    await SessionClient.open(connection, { context, id, replay: flags.replay, canAnswer }),
    flags.json,
  );
}
