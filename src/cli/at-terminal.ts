import { isatty } from "node:tty";

/** By descriptor: touching `process.stdin` would set up a stream that most commands never read. */
export const isAtTerminal = (): boolean => isatty(0) && isatty(2);
