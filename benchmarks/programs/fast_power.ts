function powerModulo(base: number, exponent: number, modulus: number): number {
  let result: number = 1;
  base %= modulus;
  while (exponent > 0) {
    if ((exponent & 1) === 1) {
      result = (result * base) % modulus;
    }
    base = (base * base) % modulus;
    exponent >>= 1;
  }
  return result;
}
