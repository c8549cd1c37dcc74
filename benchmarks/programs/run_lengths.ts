function runLengths(text: string): string {
  let encoded = '';
  let count = 1;
  for (let i = 1; i <= text.length; i++) {
    if (i < text.length && text[i] === text[i - 1]) {
      count++;
    } else {
      encoded += text[i - 1] + count;
      count = 1;
    }
  }
  return encoded;
}
