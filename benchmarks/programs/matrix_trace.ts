function trace(matrix: number[][]): number {
  let total = 0;
  for (let i = 0; i < matrix.length; i++) {
    total += matrix[i][i];
  }
  return total;
}

function isSymmetric(matrix: number[][]): boolean {
  for (let row = 0; row < matrix.length; row++) {
    for (let column = 0; column < row; column++) {
      if (matrix[row][column] !== matrix[column][row]) return false;
    }
  }
  return true;
}
