import { stateFolder } from "../../core/home.ts";
import { keyOf } from "../../settings/entries.ts";
import { revokeTrust, shownValue, trustProject } from "../../settings/trust.ts";
import { printForReview } from "../offer-trust.ts";
import { print, printJson } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

export async function trust(flags: SharedFlags & { revoke?: boolean }): Promise<void> {
  const { project, configFile } = clientContext(flags);
  const home = stateFolder(process.env);
  if (flags.revoke) {
    await revokeTrust(home, project);
    if (flags.json) printJson({ project, isTrusted: false, enabled: [] });
    else print(`${project} is not trusted, and its "always" answers are forgotten.`);
    return;
  }
  const enabled = await trustProject(home, project, configFile);
  if (flags.json) {
    const listed = enabled.map((entry) => ({ key: keyOf(entry), value: shownValue(entry), file: entry.source }));
    return printJson({ project, isTrusted: true, enabled: listed });
  }
  print(`Trusted ${project}. ${enabled.length > 0 ? "These now take effect:" : "Its settings ask for nothing more."}`);
  printForReview(enabled, project);
  print("To undo this: runtime trust --revoke");
}
