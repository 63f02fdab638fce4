/** One line of CSV. */
export function csvLine(cells) {
  const quoted = (cell) => (/[",\n]/.test(cell) ? `"${cell}"` : cell);
  return cells.map(quoted).join(",");
}
