function isBalanced(text: string): boolean {
  let depth = 0;
  for (let i = 0; i < text.length; i++) {
    const character = text[i];
    if (character === "(") {
      depth += 1;
    } else if (character === ")") {
      depth -= 1;
    }
    // A bracket was closed that had not been opened.
    if (depth < 0) {
      return false;
    }
  }
  return depth === 0;
}
