/* Heron's formula. Returns 0 if the sides make no triangle. */
function triangleArea(a: number, b: number, c: number): number {
  if (a + b <= c || a + c <= b || b + c <= a) {
    return 0;
  }
  const half: number = (a + b + c) / 2;
  return Math.sqrt(half * (half - a) * (half - b) * (half - c));
}
