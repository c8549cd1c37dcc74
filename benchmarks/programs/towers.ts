function towers(disks: number, source: string, goal: string, spare: string): number {
  if (disks === 0) {
    return 0;
  }
  const before = towers(disks - 1, source, spare, goal);
  console.log("Move disk " + disks + " from " + source + " to " + goal);
  return before + 1 + towers(disks - 1, spare, goal, source);
}
