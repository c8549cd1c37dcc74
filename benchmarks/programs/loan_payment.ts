/**
 * The monthly payment that pays off a loan in the given number of years.
 */
function monthlyPayment(principal: number, yearlyRate: number, years: number): number {
  const months = years * 12;
  const rate = yearlyRate / 12;
  if (rate === 0) {
    return principal / months;
  }
  const growth = Math.pow(1 + rate, months);
  return Math.round((100 * principal * rate * growth) / (growth - 1)) / 100;
}
