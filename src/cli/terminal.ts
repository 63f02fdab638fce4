import { isatty } from "node:tty";

/** By descriptor: touching `process.stdin` would set up a stream that most commands never read. */
export const isAtTerminal = (): boolean => isatty(0) && isatty(2);

/** Whether there is a terminal that can be drawn on and typed at. */
export const canDraw = (): boolean =>
  Boolean(process.stdin.isTTY && process.stdout.isTTY) && process.env.TERM !== "dumb";
