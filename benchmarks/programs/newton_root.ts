function squareRoot(square: number, tolerance: number): number {
  let guess = square / 2;
  let change: number = 0;
  do {
    const next = (guess + square / guess) / 2;
    change = Math.abs(next - guess);
    guess = next;
  } while (change > tolerance);
  return guess;
}

console.log(squareRoot(2, 1e-9));
