function toRoman(amount: number): string {
  const values: number[] = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
  const letters: string[] = ["M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"];
  let numeral = "";
  for (let i = 0; i < values.length; i++) {
    while (amount >= values[i]) {
      numeral += letters[i];
      amount -= values[i];
    }
  }
  return numeral;
}
