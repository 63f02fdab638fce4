import { parseAddress } from "../queue/address.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { looksSecret } from "../settings/load.ts";
import { clientContext, type SharedFlags } from "./shared-flags.ts";

/** The context of a command that was given a queue's URL. Its password is kept from children, journals and `ps`. */
export function queueContext(url: string, flags: SharedFlags, tasks: number | undefined): ClientContext {
  const context = clientContext(flags, { concurrency: { tasks } });
  const { shown, passwords } = parseAddress(url);
  if (passwords.length === 0) return context;
  process.title = `runtime ${process.argv[2]} --queue ${shown}`;
  // A password such as "redis" would match innocent text, so it is masked only as a URL holds it.
  const secrets = [...passwords.map((password) => `:${password}@`), ...passwords.filter(looksSecret)];
  const env = Object.entries(context.env).filter(([, value]) => !passwords.includes(value));
  return { ...context, env: Object.fromEntries(env), secrets };
}
