function integrate(f: (x: number) => number, from: number, to: number, steps: number): number {
  const width = (to - from) / steps;
  let area = (f(from) + f(to)) / 2;
  for (let step = 1; step < steps; step++) {
    area += f(from + step * width);
  }
  return area * width;
}

console.log(integrate(Math.sin, 0, Math.PI, 1000));
