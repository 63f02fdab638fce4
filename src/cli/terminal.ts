/** Whether there is a terminal that can be drawn on and typed at. */
export const canDraw = (): boolean =>
  Boolean(process.stdin.isTTY && process.stdout.isTTY) && process.env.TERM !== "dumb";
