function largestPrimeFactor(n: number): number {
  let largest: number = 1;
  for (let factor: number = 2; factor * factor <= n; factor++) {
    if (n % factor !== 0) {
      continue;
    }
    largest = factor;
    while (n % factor === 0) {
      n = Math.floor(n / factor);
    }
  }
  // What is left, if anything, is itself a prime.
  return n > 1 ? n : largest;
}
