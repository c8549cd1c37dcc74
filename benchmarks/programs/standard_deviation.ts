function standardDeviation(samples: number[]): number {
  function mean(): number {
    let sum = 0;
    for (let i = 0; i < samples.length; i++) {
      sum += samples[i];
    }
    return sum / samples.length;
  }

  const centre = mean();
  let squares = 0;
  for (let i = 0; i < samples.length; i++) {
    squares += (samples[i] - centre) ** 2;
  }
  return Math.sqrt(squares / samples.length);
}
