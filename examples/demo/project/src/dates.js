/** The date a number of days after another, both as YYYY-MM-DD. */
export function dueDate(issued, days) {
  const [year, month, day] = issued.split("-").map(Number);
  return new Date(Date.UTC(year, month, day + days)).toISOString().slice(0, 10);
}
