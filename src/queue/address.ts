import { isIP } from "node:net";
import type { ConnectionOptions } from "node:tls";
import type { RedisOptions } from "ioredis";
import { Fault } from "../core/fault.ts";

interface Address {
  options: Pick<RedisOptions, "host" | "port" | "username" | "password" | "db"> & { tls?: ConnectionOptions };
  /** The URL without its user and password. */
  shown: string;
  /** The password in each of its spellings. */
  passwords: string[];
}

/** Its error never quotes the URL: where the password is in a malformed one cannot be known. */
export function parseAddress(text: string): Address {
  try {
    const { protocol, hostname, host, port, username, password, pathname, search, hash } = new URL(text);
    if (!/^rediss?:$/.test(protocol) || !hostname || !/^\/?\d*$/.test(pathname) || search || hash) throw new Error();
    const name = hostname.replace(/^\[|\]$/g, "");
    const options = {
      host: name,
      port: Number(port || 6379),
      username: decodeURIComponent(username) || undefined,
      password: decodeURIComponent(password) || undefined,
      db: Number(pathname.slice(1)),
      tls: protocol === "rediss:" ? { servername: isIP(name) ? undefined : name } : undefined,
    };
    const passwords = options.password ? [...new Set([password, options.password])] : [];
    return { options, shown: `${protocol}//${host}${pathname}`, passwords };
  } catch {
    throw new Fault("bad_usage", "--queue is not a Redis URL.", {
      remedy: "Write redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS. Percent-encode the password.",
    });
  }
}
