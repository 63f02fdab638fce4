import type { Attached } from "../../../daemon/visitor.ts";
import { hang, shown } from "../layout.ts";
import { bold, cyan, dim } from "../style.ts";
import type { Block } from "./blocks.ts";

export function welcomeBlock({ id, project }: Attached, home: string | undefined): Block {
  const folder = home && `${project}/`.startsWith(`${home}/`) ? `~${project.slice(home.length)}` : project;
  return { lines: (width) => hang(cyan("◆ "), `${bold("runtime")} ${shown(folder)} ${dim(`· ${id}`)}`, width) };
}
