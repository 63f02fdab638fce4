const FIRST_MS = 500;
const LONGEST_MS = 30_000;

/** The wait after the `failures`th failure in a row. It doubles, and up to a quarter more keeps agents out of step. */
export const backOffMs = (failures: number): number =>
  Math.min(LONGEST_MS, FIRST_MS * 2 ** (failures - 1)) * (1 + Math.random() / 4);
