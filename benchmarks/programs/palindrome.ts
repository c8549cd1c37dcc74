function isPalindrome(text: string): boolean {
  for (let left = 0, right = text.length - 1; left < right; left++) {
    if (text[left] !== text[right]) {
      return false;
    }
    right--;
  }
  return true;
}

console.log(isPalindrome("level"));
