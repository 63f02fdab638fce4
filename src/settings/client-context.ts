/** What a client brings to a host. A session or batch uses these, never the daemon's own folder or environment. */
export interface ClientContext {
  /** A real, absolute path. */
  project: string;
  env: Record<string, string>;
  /** `--config`, as an absolute path. */
  configFile?: string;
  /** The shared flags as the topmost settings layer, not yet validated. */
  flags: Record<string, unknown>;
  /** `--trust`: trust the project for this command. */
  isTrusting: boolean;
  /** Texts to treat as keys, such as the password of a queue. */
  secrets?: string[];
}
