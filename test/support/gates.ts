/** A promise that a test opens by hand, to hold a scripted reply back. */
export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** An answer that never comes. */
export const never = () => new Promise<never>(() => {});

/** The user's own words in an agent's first message, without the runtime's note. */
export const jobOf = (request: { prompt: string }) => request.prompt.split("\n\n<environment>")[0];

export const task = (prompt: string, more: object = {}): [string, object] => [
  "Task",
  { description: prompt, prompt, ...more },
];
