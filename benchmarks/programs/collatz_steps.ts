// How many steps the Collatz sequence takes to reach 1.
function collatzSteps(start: number): number {
  let steps = 0;
  let current = start;
  while (current > 1) {
    current = current % 2 === 0 ? current / 2 : 3 * current + 1;
    steps++;
  }
  return steps;
}
