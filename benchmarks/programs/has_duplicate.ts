function hasDuplicate(items: string[]): boolean {
  let found = false;
  for (let i = 0; i < items.length && !found; i++) {
    for (let j = i + 1; j < items.length; j++) {
      if (items[i] === items[j]) {
        found = true;
        break;
      }
    }
  }
  return found;
}
