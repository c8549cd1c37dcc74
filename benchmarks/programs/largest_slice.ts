// The largest sum of neighbouring values.
function largestSlice(values: number[]): number {
  let best = values[0];
  let ending = values[0];
  for (let i = 1; i < values.length; i++) {
    ending = Math.max(values[i], ending + values[i]);
    best = Math.max(best, ending);
  }
  return best;
}
