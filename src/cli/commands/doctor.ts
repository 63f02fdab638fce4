import { faultData } from "../../core/fault.ts";
import { stateFolder } from "../../core/home.ts";
import { Launcher } from "../../launcher/launcher.ts";
import { type Check, checksFor } from "../doctor/checks.ts";
import { print, printJson } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

interface Finding {
  name: string;
  status: "ok" | "warning" | "failed" | "skipped";
  detail: string;
  remedy?: string;
}

async function findingOf({ name, needs, isOptional, run }: Check, earlier: readonly Finding[]): Promise<Finding> {
  if (earlier.some((finding) => finding.name === needs && finding.status !== "ok")) {
    return { name, status: "skipped", detail: `needs ${needs}` };
  }
  try {
    return { name, status: "ok", detail: await run() };
  } catch (error) {
    const { message, remedy } = faultData(error);
    return { name, status: isOptional ? "warning" : "failed", detail: message, remedy };
  }
}

function show({ name, status, detail, remedy }: Finding): void {
  const head = status.padEnd(9) + name.padEnd(11);
  print(head + (remedy ? `${detail}\n${remedy}` : detail).replaceAll("\n", `\n${" ".repeat(head.length)}`));
}

export async function doctor(flags: SharedFlags): Promise<void> {
  const launcher = new Launcher();
  const checks: Finding[] = [];
  for (const check of checksFor(clientContext(flags), stateFolder(process.env), launcher)) {
    const finding = await findingOf(check, checks);
    checks.push(finding);
    if (!flags.json) show(finding);
  }
  await launcher.close();
  const ok = checks.every(({ status }) => status !== "failed");
  if (flags.json) printJson({ ok, checks });
  if (!ok) process.exitCode = 1;
}
