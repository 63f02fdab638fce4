/** Whoever holds this claim in a state folder is its daemon. */
export const DAEMON_CLAIM = "daemon";
