import { connectOrHost, connectToOwner } from "../../client/connect.ts";
import { findStored, ownSession } from "../../client/stored.ts";
import { stateFolder } from "../../core/home.ts";
import { undoneLines } from "../../core/undone.ts";
import { forkSession, promptsOf } from "../../journal/fork.ts";
import { print, printJson } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";
import { promptLines } from "../views/going-back.ts";

export async function undo(typedId: string, flags: SharedFlags): Promise<void> {
  const { id, home, context } = await findStored(typedId, clientContext(flags));
  const connection = (await connectToOwner(home, id)) ?? (await connectOrHost(context));
  const undone = await connection.call("undo", { id, context }).finally(() => connection.close());
  if (flags.json) printJson(undone);
  else print(undoneLines(undone).join("\n"));
}

export async function rewind(typedId: string, number: number | undefined, flags: SharedFlags): Promise<void> {
  const home = stateFolder(process.env);
  const id = await ownSession(typedId, clientContext(flags));
  if (number === undefined) {
    const prompts = await promptsOf(home, id);
    return flags.json ? printJson(prompts) : print(promptLines(prompts).join("\n"));
  }
  const fork = await forkSession(home, id, number);
  if (flags.json) printJson(fork);
  else
    print(
      `${fork.id} stands just before prompt ${number}; no file was changed. Go on with \`runtime start --resume ${fork.id}\`.`,
    );
}
