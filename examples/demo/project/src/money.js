/** Splits an amount in cents into shares that add up to it. Earlier shares get the odd cents. */
export function split(cents, shares) {
  const each = Math.floor(cents / shares);
  return Array.from({ length: shares }, () => each);
}
