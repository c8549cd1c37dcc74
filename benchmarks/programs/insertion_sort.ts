function insertionSort(values: number[]): void {
  for (let i = 1; i < values.length; i++) {
    const moved = values[i];
    let j = i - 1;
    // Shift the larger values one place to the right.
    while (j >= 0 && values[j] > moved) {
      values[j + 1] = values[j];
      j--;
    }
    values[j + 1] = moved;
  }
}

const scores: number[] = [31, 4, 15, 9, 26];
insertionSort(scores);
console.log(scores);
